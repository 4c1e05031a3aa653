package plan

import (
	"iter"
	"slices"

	"github.com/skep/skep/internal/sys/home"
)

// InOrder yields the entries that are asked for, in the order of the input and from an index on, up to a page of them
// at a time. It reads only the pages that are wanted, by their place in the plan.
func (p Plan) InOrder(h home.Home, from int, isWanted func(place int) bool) iter.Seq2[[]Entry, error] {
	return func(yield func([]Entry, error) bool) {
		// An amendment may have moved any row anywhere, so those entries must all be read before any is yielded.
		var unordered []Entry
		for place := range p.Pages() {
			if !isWanted(place) || p.Revision == 0 && place < from/PageSize {
				continue
			}
			page, err := p.WholePage(h, place)
			page = slices.DeleteFunc(p.Asked(page), func(entry Entry) bool { return p.Index(entry) < from })
			if err == nil && p.Revision > 0 {
				unordered = append(unordered, page...)
			} else if !yield(page, err) || err != nil {
				return
			}
		}
		for page := range slices.Chunk(p.Asked(unordered), PageSize) {
			if !yield(page, nil) {
				return
			}
		}
	}
}

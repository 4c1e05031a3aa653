package plan

import (
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/skeptype"
)

// Append adds entries to a plan that is fed, and returns that plan. The caller holds the swarm's lock.
// None of them counts until all are stored.
func Append(h home.Home, id skeptype.ID, added []Entry) (Plan, error) {
	stored, err := File(h, id).Require()
	if err != nil {
		return stored, err
	}
	for len(added) > 0 {
		var page []Entry
		if stored.Total%PageSize > 0 {
			if page, err = stored.WholePage(h, stored.Total/PageSize); err != nil {
				return stored, err
			}
		}
		fitting := min(len(added), PageSize-len(page))
		if err := stored.pageFile(h, stored.Total).Write(append(page, added[:fitting]...)); err != nil {
			return stored, err
		}
		stored.Total, added = stored.Total+fitting, added[fitting:]
	}
	stored.Input.Size = stored.Total
	return stored, File(h, id).Write(stored)
}

package text

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

var punctuation = strings.NewReplacer("-", "", ".", "", "_", "", " ", "")

// Nearest is the first of the names that a person most likely meant, or empty if none is near.
// Case and punctuation count for nothing.
func Nearest(asked string, names []string) (nearest string) {
	plain := func(name string) string { return punctuation.Replace(strings.ToLower(name)) }
	wanted, best := plain(asked), min(len(asked)/4, 3)+1
	for _, name := range names {
		if distance := levenshtein.ComputeDistance(wanted, plain(name)); distance < best {
			best, nearest = distance, name
		}
	}
	return nearest
}

package text

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

var punctuation = strings.NewReplacer("-", "", ".", "", "_", "", " ", "")

// FoldName is the same for names that differ only in case and punctuation.
func FoldName(name string) string { return punctuation.Replace(strings.ToLower(name)) }

// Nearest is the first of the names that a person most likely meant, or empty if none is near.
// Case and punctuation count for nothing.
func Nearest(asked string, names []string) (nearest string) {
	wanted, best := FoldName(asked), min(len(asked)/4, 3)+1
	for _, name := range names {
		if distance := levenshtein.ComputeDistance(wanted, FoldName(name)); distance < best {
			best, nearest = distance, name
		}
	}
	return nearest
}

package plan

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// A mark says that something has happened to an agent of one page, so that sums of that page which were made before
// are out of date. It is left after the change, and is never removed. So sums hold for as long as the page has as many
// marks as it had before they were made.

func marksFolder(h home.Home, swarm skeptype.ID) store.Blob { return store.Work(h, swarm).At("marks") }

func mark(h home.Home, swarm skeptype.ID, number int, name string) error {
	blob := marksFolder(h, swarm).At(fmt.Sprint(number/PageSize, "@", name))
	if exists, err := blob.Exists(); exists || err != nil {
		return err
	}
	return blob.WriteBytes(nil)
}

// MarkChange notes that an agent has been launched again, or removed. It does nothing for one that no swarm has made.
func MarkChange(h home.Home, agent skeptype.ID) error { return markAgent(h, agent, rand.Text()) }

// MarkFirstLaunch notes an agent's first launch. The agents of a page share that mark, which saves a write for each.
// So the sums of a page that has a mark must not be kept until all its agents have been launched.
func MarkFirstLaunch(h home.Home, agent skeptype.ID) error { return markAgent(h, agent, "begun") }

func markAgent(h home.Home, agent skeptype.ID, name string) error {
	if swarm, number, isMember := wire.Member(agent); isMember {
		return mark(h, swarm, number, name)
	}
	return nil
}

// CountMarks counts those of each page, by its place in the plan.
func CountMarks(h home.Home, swarm skeptype.ID) (map[int]int, error) {
	names, err := marksFolder(h, swarm).List()
	counts := map[int]int{}
	for _, name := range names {
		place, _, _ := strings.Cut(name, "@")
		if page, err := strconv.Atoi(place); err == nil {
			counts[page]++
		}
	}
	return counts, err
}

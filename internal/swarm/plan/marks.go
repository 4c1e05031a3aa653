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

// Marks names the marks of one page. A mark is an empty file, left after something has happened to an agent of that
// page. So sums of a page hold for as long as it has the same marks as it had before they were made.
type Marks string

const begunMark = "begun"

func marksFolder(h home.Home, swarm skeptype.ID) store.Blob { return store.Work(h, swarm).At("marks") }

func prefixOfMarks(number int) string { return fmt.Sprint(number/PageSize, "@") }

// markChange leaves a mark whose name has never been used. That takes the place of the page's earlier ones.
func markChange(h home.Home, swarm skeptype.ID, number int) error {
	folder, prefix := marksFolder(h, swarm), prefixOfMarks(number)
	earlier, _ := folder.List() // One that stays only takes up room.
	if err := folder.At(prefix + rand.Text()).WriteBytes(nil); err != nil {
		return err
	}
	for _, name := range earlier {
		if strings.HasPrefix(name, prefix) && name != prefix+begunMark {
			_ = folder.At(name).Remove()
		}
	}
	return nil
}

// MarkChange notes that an agent has been launched again, or removed. It does nothing for one that no swarm has made.
func MarkChange(h home.Home, agent skeptype.ID) error {
	if swarm, number, isMember := wire.Member(agent); isMember {
		return markChange(h, swarm, number)
	}
	return nil
}

// MarkLaunch notes an agent's launch. A page has one mark for all first launches, which saves a write for each.
// So the sums of a page that has a mark must not be kept until all its agents have been launched.
func MarkLaunch(h home.Home, agent skeptype.ID, isFirst bool) error {
	swarm, number, isMember := wire.Member(agent)
	if !isMember || !isFirst {
		return MarkChange(h, agent)
	}
	mark := marksFolder(h, swarm).At(prefixOfMarks(number) + begunMark)
	if exists, err := mark.Exists(); exists || err != nil {
		return err
	}
	return mark.WriteBytes(nil)
}

// ReadMarks gives those of each page, by its place in the plan.
func ReadMarks(h home.Home, swarm skeptype.ID) (map[int]Marks, error) {
	names, err := marksFolder(h, swarm).List()
	marks := map[int]Marks{}
	for _, name := range names {
		place, own, _ := strings.Cut(name, "@")
		if page, err := strconv.Atoi(place); err == nil {
			marks[page] += Marks(own)
		}
	}
	return marks, err
}

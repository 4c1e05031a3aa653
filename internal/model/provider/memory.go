package provider

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Memory is the folder of the dialects that have been learned, one for each endpoint, protocol and model.
// To lose one costs only another refusal. The empty Memory remembers nothing.
type Memory string

const (
	// lessonLasts is short enough for an endpoint that has been upgraded to get what it once refused.
	lessonLasts = 24 * time.Hour
	// guessLasts is shorter, since the refusal may have had another cause that passed.
	guessLasts = 15 * time.Minute
)

// lessons says until when each quirk holds, so that learning one does not prolong another.
type lessons map[model.Quirk]time.Time

func prefixOf(e config.Endpoint) string { return "dialect-" + string(wire.HashOf(e.BaseURL, e.Model)) }

// A refusal of one effort says nothing of another, so each has its own file.
func (m Memory) file(e config.Endpoint) string {
	name := fmt.Sprintf("%s-%s-%s.json", prefixOf(e), e.Protocol, cmp.Or(e.Effort, skeptype.EffortDefault))
	return filepath.Join(string(m), name)
}

// Recall is what an endpoint's refusals have taught.
func (m Memory) Recall(endpoint config.Endpoint) model.Dialect {
	if m == "" {
		return nil
	}
	return slices.Sorted(maps.Keys(m.current(endpoint)))
}

func (m Memory) current(endpoint config.Endpoint) lessons {
	stored, _, _ := disk.ReadJSON[lessons](m.file(endpoint))
	current := lessons{}
	for quirk, until := range stored {
		if time.Now().Before(until) {
			current[quirk] = until
		}
	}
	return current
}

// Forget has all of a model's dialects learned afresh.
func (m Memory) Forget(endpoint config.Endpoint) error {
	names, err := disk.List(string(m))
	for _, name := range names {
		if strings.HasPrefix(name, prefixOf(endpoint)) {
			err = errors.Join(err, disk.Remove(filepath.Join(string(m), name)))
		}
	}
	return err
}

// remember keeps the dialect of a try that got a reply, if that has more than was known.
func (m Memory) remember(known model.Dialect, answered try) {
	if m == "" || answered.request.IsProbe || slices.Equal(known, answered.Lasting()) {
		return
	}
	lasts := lessonLasts
	if answered.guess != nil {
		lasts = guessLasts
	}
	learned := m.current(answered.asked)
	for _, quirk := range answered.Lasting() {
		if !known.Has(quirk) {
			learned[quirk] = time.Now().Add(lasts)
		}
	}
	_ = disk.WriteJSONUnsynced(m.file(answered.asked), learned)
}

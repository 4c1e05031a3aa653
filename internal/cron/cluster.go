package cron

import (
	"context"
	"errors"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// listed is a cron as any machine may see it. In a cluster, each host keeps a copy of its crons in the shared store.
// The variables, which hold the keys, are no part of that.
type listed struct {
	Cron
	Host string      `json:"host"` // empty for one that was read from this home
	Last *fireRecord `json:"last,omitempty"`
}

func (cs Crons) sharedFolder() store.Blob { return store.Top(cs.Home).At(".crons") }

func (cs Crons) sharedFile(id skeptype.CronID) store.File[listed] {
	return store.FileAt[listed](cs.sharedFolder().At(string(id)))
}

func (cs Crons) withLastFire(c Cron) listed {
	last, _ := cs.lastFire(c.ID) // Show names a record that is damaged.
	return listed{Cron: c, Last: last}
}

// share never replaces the copy of another host's cron.
func (cs Crons) share(c Cron) error {
	if _, isElsewhere, _ := cs.readElsewhere(c.ID); isElsewhere || !cs.Home.External() {
		return nil
	}
	shared := cs.withLastFire(c)
	shared.Host = cs.Home.Name
	return cs.sharedFile(c.ID).Write(shared)
}

func (cs Crons) unshare(id skeptype.CronID) error {
	if !cs.Home.External() {
		return nil
	}
	return cs.sharedFile(id).Remove()
}

func (cs Crons) readElsewhere(id skeptype.CronID) (_ listed, found bool, _ error) {
	if isID := checkID(id) == nil; !isID || !cs.Home.External() {
		return listed{}, false, nil
	}
	shared, found, err := cs.sharedFile(id).Read()
	return shared, found && shared.Host != cs.Home.Name, err
}

// find is Read for a cron of any host.
func (cs Crons) find(id skeptype.CronID) (listed, error) {
	c, err := cs.Read(id)
	if errors.Is(err, wire.ErrInvalid) {
		if other, found, sharedErr := cs.readElsewhere(id); found || sharedErr != nil {
			return other, sharedErr
		}
	}
	if err != nil {
		return listed{}, err
	}
	return cs.withLastFire(c), nil
}

// Check refuses an id that names no cron of any host.
func (cs Crons) Check(id skeptype.CronID) error {
	_, err := cs.find(id)
	return err
}

// everywhere lists the crons of all hosts. A damaged one is an error, and hides no other.
func (cs Crons) everywhere() (all []listed, err error) {
	own, err := cs.All()
	for _, c := range own {
		all = append(all, cs.withLastFire(c))
	}
	if !cs.Home.External() {
		return all, err
	}
	ids, listErr := cs.sharedFolder().List()
	for _, id := range ids {
		other, found, readErr := cs.readElsewhere(skeptype.CronID(id))
		if found {
			all = append(all, other)
		}
		err = errors.Join(err, readErr)
	}
	return all, errors.Join(err, listErr)
}

// shareAgain is for after a change to a cron's fires.
func (cs Crons) shareAgain(ctx context.Context, id skeptype.CronID) error {
	if !cs.Home.External() {
		return nil
	}
	return cs.locked(ctx, id, func() error {
		if c, err := cs.Read(id); err == nil {
			return cs.share(c)
		}
		return nil
	})
}

func errElsewhere(c listed) error {
	return wire.Invalidf("cron %s runs on %s, which has its record and its keys: do that there", c.ID, c.Host)
}

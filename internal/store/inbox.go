package store

import (
	"errors"
	"fmt"
	"slices"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Approval is a call that waits for a person. The wait itself is in the agent's workflow.
type Approval struct {
	skeptype.Approval
	Call  int       `json:"call"`
	Grant wire.Hash `json:"grant,omitempty"`
}

// Inbox has the approvals of all of a home's sessions.
type Inbox struct{ dir place }

// InboxOf opens a home's inbox.
func InboxOf(h home.Home) Inbox { return Inbox{place{bucketOf(h), ".approvals"}} }

// Approval is written by the call that asks, and removed when it goes on.
func (i Inbox) Approval(id wire.ApprovalID) File[Approval] {
	return File[Approval]{i.dir.at(string(id))}
}

// IDs lists the approvals of the session that id belongs to, or with no id all, without reading them.
func (i Inbox) IDs(id wire.ID) (ids []wire.ApprovalID, err error) {
	names, err := i.dir.names(i.dir.key)
	for _, name := range names {
		if id == "" || wire.Root(wire.ID(name)) == wire.Root(id) {
			ids = append(ids, wire.ApprovalID(name))
		}
	}
	return ids, err
}

// List reads those approvals, oldest first.
func (i Inbox) List(id wire.ID) (all []Approval, err error) {
	ids, err := i.IDs(id)
	for _, id := range ids {
		if approval, found, readErr := i.Approval(id).Read(); found {
			all = append(all, approval)
		} else if damage, damaged := errors.AsType[*disk.Damage](readErr); damaged {
			damage.Remedy = fmt.Sprintf(`"skep stop %s" and resume it, so that it asks again`, wire.Asker(id))
			err = errors.Join(err, damage)
		} else {
			err = errors.Join(err, readErr)
		}
	}
	slices.SortFunc(all, func(a, b Approval) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return all, err
}

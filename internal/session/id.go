package session

import (
	"cmp"
	"errors"
	"strings"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func errUnknown(id skeptype.ID) error {
	if agent, launch, _ := strings.Cut(string(id), wire.FailureInfix); launch != "" && strings.Trim(launch, "0123456789") == "" {
		return wire.Invalidf("%q only lists a failure in Temporal: use the id of its agent, %s", id, text.OneLine(agent, 100))
	}
	return wire.Invalidf(`nothing has the id %q: "skep ls" lists the sessions, and "skep status ID" what is in one`, id)
}

// IDOf names the session that id would belong to, even one whose own file is damaged.
func IDOf(h home.Home, id skeptype.ID) (skeptype.ID, error) {
	if !wire.WellFormed(id) {
		return "", errUnknown(id)
	}
	root := wire.Root(id)
	session, found, err := RecordFile(h, id).Read()
	switch {
	case found && session.ID != "":
		return session.ID, nil
	case err != nil && !disk.IsDamage(err):
		return "", err
	case err == nil && !found:
		if ran, err := PolicyFile(h, id).Exists(); !ran { // With a policy, the session exists and has lost its record.
			return "", cmp.Or(err, errUnknown(id))
		}
	}
	for _, leadless := range []store.Blob{store.SwarmPlan(h, root), store.PipelinePlan(h, root)} {
		if exists, err := leadless.Exists(); exists || err != nil {
			return wire.HostSessionID(root), err
		}
	}
	return root, nil
}

// KindOf says what id names, whether its files are damaged or not. An id that names nothing is wire.ErrInvalid.
func KindOf(h home.Home, id skeptype.ID) (wire.Kind, error) {
	session, err := IDOf(h, id)
	if err != nil {
		return "", err
	}
	if session == id {
		return wire.KindSession, nil
	}
	if found, err := store.PipelinePlan(h, id).Exists(); found || err != nil {
		return wire.KindPipeline, err
	}
	if found, err := store.SwarmPlan(h, id).Exists(); found || err != nil || id == wire.Root(id) {
		return wire.KindSwarm, err
	}
	if found, err := isAgent(h, id); found || disk.IsDamage(err) {
		return wire.KindAgent, nil
	} else if err != nil {
		return "", err
	}
	if found, err := store.TaskSpec(h, id).Exists(); found || err != nil {
		return wire.KindTask, err
	}
	return "", errUnknown(id)
}

// CheckNotRemoved refuses what a removal has begun to delete.
func CheckNotRemoved(h home.Home, id skeptype.ID) error {
	removals, err := Removals(h)
	for _, removal := range removals {
		if wire.Within(id, removal.ID) {
			return wire.Invalidf(`%s is being removed, or its removal was interrupted: "skep rm %[1]s" finishes that`,
				removal.ID)
		}
	}
	return err
}

func isAgent(h home.Home, id skeptype.ID) (bool, error) {
	if _, _, member := wire.Member(id); !member {
		return store.AgentSpec(h, id).Exists()
	}
	_, found, err := plan.FindMember(h, id)
	return found, err
}

// Exists reports whether id names anything, even something damaged.
func Exists(h home.Home, id skeptype.ID) bool {
	_, err := KindOf(h, id)
	return !errors.Is(err, wire.ErrInvalid)
}

// Resolve is what a person means by an id. The session around a swarm or a pipeline that has no lead stands for that.
func Resolve(h home.Home, id skeptype.ID) (skeptype.ID, wire.Kind, error) {
	kind, err := KindOf(h, id)
	if kind == wire.KindSession && id != wire.Root(id) {
		id = wire.Root(id)
		kind, err = KindOf(h, id)
	}
	return id, kind, err
}

// Find reads the record of the session that id belongs to. An id that names nothing is wire.ErrInvalid.
func Find(h home.Home, id skeptype.ID) (Record, error) {
	if _, err := KindOf(h, id); err != nil {
		return Record{}, err
	}
	return RecordFile(h, id).Require()
}

// ErrTaken is the error for an id that cannot be given to something new.
func ErrTaken(id skeptype.ID) error {
	return wire.Invalidf(`the id %s is taken: choose another, or see "skep wait", "skep resume" and "skep rm"`, id)
}

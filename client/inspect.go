package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
)

// subject is what an id stands for: the session around a swarm with no lead stands for that swarm.
func (c *Client) subject(id ID) (ID, wire.Kind, error) {
	kind, err := c.stored().Kind(id)
	if kind == wire.KindSession && id != wire.Root(id) {
		return wire.Root(id), wire.KindSwarm, err
	}
	return id, kind, err
}

// Status reports on a session, swarm, agent or task as it is now.
func (c *Client) Status(ctx context.Context, id ID) (Report, error) {
	kind, err := c.stored().Kind(id)
	err = cmp.Or(c.stored().CheckWhole(id), err)
	if err != nil {
		return Report{}, err
	}
	return ask(ctx, c, func(l runs.Ledger) (Report, error) { return status(ctx, l, id, kind) })
}

func status(ctx context.Context, l runs.Ledger, id ID, kind wire.Kind) (Report, error) {
	switch kind {
	case wire.KindSwarm:
		swarm, err := l.Swarm(ctx, id)
		return Report{Swarm: &swarm}, err
	case wire.KindAgent:
		agent, err := l.Agent(ctx, id)
		return Report{Agent: &agent}, err
	case wire.KindTask:
		task, err := l.Task(ctx, id)
		return Report{Task: &task}, err
	}
	session, err := l.Session(ctx, id)
	if err == nil && session.Damage == "" && session.Status == Idle && id == wire.Root(id) {
		var turn Turn
		turn, err = lastTurn(ctx, l, id)
		if disk.IsDamage(err) {
			session.Damage, err = err.Error(), nil
		}
		session.LastTurn = &turn
	}
	return Report{Session: &session}, err
}

func lastTurn(ctx context.Context, l runs.Ledger, session ID) (Turn, error) {
	closed, err := l.RunStatus(ctx, session)
	if err != nil || closed == enums.WORKFLOW_EXECUTION_STATUS_TERMINATED {
		return runs.TerminatedTurn(session), err
	}
	return l.Turn(session, "")
}

// Wait returns when the work has ended: a turn, once its session has nothing left to do; or a swarm, agent or task.
func (c *Client) Wait(ctx context.Context, receipt Receipt) (Report, error) {
	id, kind, err := c.subject(receipt.ID)
	err = cmp.Or(c.stored().CheckWhole(receipt.ID), err)
	if err != nil {
		return Report{}, err
	}
	return ask(ctx, c, func(l runs.Ledger) (Report, error) {
		for {
			if err := l.Await(ctx, id); err != nil {
				return Report{}, err
			}
			if _, err := l.Kind(id); err != nil || l.CheckWhole(id) != nil {
				return Report{}, wire.Invalidf("%s was removed", id)
			}
			if kind == wire.KindSession {
				return turnOf(ctx, l, receipt)
			}
			// An agent that is queued has no run to wait for, and anything may have just been resumed.
			if found, err := status(ctx, l, id, kind); err != nil || found.ended() {
				return found, err
			}
			if err := pause(ctx, 200*time.Millisecond); err != nil {
				return Report{}, err
			}
		}
	})
}

func turnOf(ctx context.Context, l runs.Ledger, receipt Receipt) (_ Report, err error) {
	var turn Turn
	if receipt.Message == "" {
		turn, err = lastTurn(ctx, l, receipt.ID)
	} else {
		turn, err = l.Turn(receipt.ID, receipt.Message)
	}
	if turn == runs.TerminatedTurn(receipt.ID) { // or it could not record its end
		if session, _ := l.Session(ctx, receipt.ID); session.Damage != "" {
			turn.Status, turn.Error = Failed, session.Damage
		}
	}
	return Report{Turn: &turn}, err
}

func (r Report) ended() bool {
	switch {
	case r.Swarm != nil:
		return wire.Ended(r.Swarm.Status)
	case r.Task != nil:
		return wire.Ended(r.Task.Status)
	}
	return wire.Ended(r.Agent.Status)
}

// List reports on every session, newest first.
func (c *Client) List(ctx context.Context) ([]Session, error) {
	roots, err := store.Roots(c.home)
	if err != nil {
		return nil, err
	}
	sessions := []Session{}
	for _, root := range roots {
		session, err := ask(ctx, c, func(l runs.Ledger) (Session, error) { return l.Session(ctx, root) })
		if errors.Is(err, ErrInvalid) && !c.exists(root) {
			continue // half made, or half removed
		} else if err != nil {
			return nil, err
		}
		sessions = append(sessions, session)
	}
	removals, err := c.stored().Orders().Removals()
	for _, removal := range removals {
		if !c.exists(removal.Session) {
			halfRemoved := c.stored().CheckWhole(removal.ID)
			sessions = append(sessions, Session{SessionID: removal.Session, Status: Idle, Damage: fmt.Sprint(halfRemoved)})
		}
	}
	slices.SortFunc(sessions, func(a, b Session) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return sessions, err
}

func (c *Client) exists(id ID) bool {
	_, err := c.stored().Kind(id)
	return !errors.Is(err, ErrInvalid)
}

// Notifications reports on what has been sent for the session that id belongs to. It first waits for
// that session to be idle, since only then has it sent all that it will.
func (c *Client) Notifications(ctx context.Context, id ID) ([]Notification, error) {
	if _, err := c.stored().Kind(id); err != nil {
		return nil, err
	}
	return ask(ctx, c, func(l runs.Ledger) ([]Notification, error) {
		session, err := l.Store(id).Session().Require()
		if err == nil {
			err = l.Await(ctx, session.ID)
		}
		if err != nil {
			return nil, err
		}
		return l.Notifications(id)
	})
}

// Session reports on the session that id belongs to.
func (c *Client) Session(ctx context.Context, id ID) (Session, error) {
	if _, err := c.stored().Kind(id); err != nil {
		return Session{}, err
	}
	return ask(ctx, c, func(l runs.Ledger) (Session, error) { return l.Session(ctx, id) })
}

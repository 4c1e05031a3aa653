package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/wire"
)

// Stop ends whatever a session, swarm or agent is doing, commands included, and returns when it has.
// Nothing new starts from the moment that it is called. What has finished stays, and the rest can be resumed.
func (c *Client) Stop(ctx context.Context, id ID) error {
	kind, err := c.stored().Kind(id)
	if err != nil {
		return err
	}
	if kind == wire.KindTask {
		_, err := c.StopTask(ctx, id, false)
		return err
	}
	c.stopBeforeEngineStarts(id)
	return c.do(ctx, func(l runs.Ledger) error {
		if kind == wire.KindAgent {
			if agent, err := l.Agent(ctx, id); err != nil {
				return err
			} else if swarm, _, _ := wire.Member(id); agent.Status == Queued {
				return wire.Invalidf(`agent %s has not started: "skep stop %s" stops its swarm`, id, swarm)
			}
		}
		if err := l.Stop(ctx, id); err != nil {
			return err
		}
		return endOwnerlessCommands(ctx, l, wire.Root(id))
	})
}

// StopAll stops every session and swarm that is at work, and lists them. Crons stay scheduled.
func (c *Client) StopAll(ctx context.Context) (stopped []ID, err error) {
	roots, err := store.Roots(c.home)
	if err != nil {
		return nil, err
	}
	var sessions []ID
	for _, root := range roots {
		if session, err := c.stored().SessionID(root); err == nil {
			sessions = append(sessions, session)
		} else if !errors.Is(err, ErrInvalid) {
			return nil, err
		}
	}
	c.stopBeforeEngineStarts(sessions...)
	stopped = []ID{}
	err = c.do(ctx, func(l runs.Ledger) error {
		// Temporal's list may be behind, so it only decides which are stopped first.
		listed, _ := l.List(ctx, fmt.Sprintf("%s AND WorkflowType = '%s'", runs.QueryOpen, wire.KindSession))
		first := runs.IDs(listed)
		rest := slices.DeleteFunc(slices.Clone(sessions), func(session ID) bool { return slices.Contains(first, session) })
		open, err := l.StopOpen(ctx, slices.Concat(first, rest)...)
		for _, session := range open {
			stopped = append(stopped, wire.Root(session))
		}
		return cmp.Or(err, endOwnerlessCommands(ctx, l, ""))
	})
	slices.Sort(stopped)
	return slices.Compact(stopped), err
}

// stopBeforeEngineStarts keeps an engine that is started only to stop the work from doing some of it first.
func (c *Client) stopBeforeEngineStarts(ids ...ID) {
	if c.EnginePID() == 0 {
		for _, id := range ids {
			c.stored().StopLastRun(id)
		}
	}
}

// endOwnerlessCommands ends the commands whose run has closed without ending them. The engine would do that soon, but a
// stop promises it on return. An empty root means every session.
func endOwnerlessCommands(ctx context.Context, l runs.Ledger, root ID) error {
	err := commands.StopAll(ctx, l.Home, "its owner has ended", keeper.Grace, func(owner ID) bool {
		if root != "" && wire.Root(owner) != root {
			return false
		}
		open, err := l.IsOpen(ctx, owner)
		return !open && err == nil
	})
	return ignoreDamage(err)
}

// ignoreDamage is for work that has been done, though a file that tells of it cannot be read.
func ignoreDamage(err error) error {
	if disk.IsDamage(err) {
		return nil
	}
	return err
}

package client

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/inspect"
	"github.com/skep/skep/internal/session/removal"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/swarm/pipeline"
	"github.com/skep/skep/internal/wire"
)

// ResumeRequest asks for work to go on.
type ResumeRequest struct {
	// Settings changes the whole session, but for an agent's Model, which is that agent's alone.
	Settings
	// ID names a session, pipeline, swarm or agent.
	ID ID
	// Instruction is a further prompt, and may be empty.
	Instruction string
	// Timeout is each agent's working time, or that of a session's turn. Zero keeps what it had.
	Timeout time.Duration
	// Goal has a session take up its latest goal, even if other prompts have come since.
	Goal bool

	// All also runs the items that a swarm's pilot has left.
	All bool
	// Concurrency changes a swarm's, at once. Zero keeps what it had.
	Concurrency int
	// Redo is a jq expression. A swarm also reruns the completed agents for whose JSON it is true.
	// The Model is then only for the agents that are rerun.
	Redo string
	// MaxItems raises the cap of a pipeline's stages, or of the one whose swarm the ID names.
	MaxItems int
}

// Resume has an agent or a session go on, or a swarm rerun its agents that did not complete, or had calls refused.
// They keep their ids and conversations. If their swarm is running, they wait for their turn in it.
// A pipeline does the same for each of its stages, and carries the results on.
// A session whose last turn did not complete is again held to that turn's goal, schema, command and timeout.
func (c *Client) Resume(ctx context.Context, request ResumeRequest) (Receipt, error) {
	id, kind, err := inspect.Resolve(c.home, request.ID)
	if err != nil {
		return Receipt{}, err
	}
	owner, isInPipeline := pipeline.Owner(c.home, id)
	if err := request.checkFlags(id, kind, isInPipeline); err != nil {
		return Receipt{}, err
	}
	resume := swarm.Resumption{
		Resumption: subagent.Resumption{ID: id, Instruction: request.Instruction}, Timeout: request.Timeout,
		Concurrency: request.Concurrency, All: request.All, Redo: request.Redo,
	}
	ofPipeline := pipeline.Resumption{Resumption: resume, MaxItems: request.MaxItems}
	switch {
	case kind == wire.KindPipeline:
		return pipeline.Resume(ctx, c.conn, id, ofPipeline, request.Settings)
	case kind == wire.KindSwarm && isInPipeline:
		return pipeline.Resume(ctx, c.conn, owner, ofPipeline, request.Settings)
	case kind == wire.KindSwarm:
		return swarm.Resume(ctx, c.conn, resume, request.Settings)
	case kind == wire.KindAgent && isInPipeline:
		return pipeline.ResumeAgent(ctx, c.conn, owner, resume.Resumption, request.Settings, request.Timeout)
	case kind == wire.KindAgent:
		return swarm.ResumeAgent(ctx, c.conn, resume.Resumption, request.Settings, request.Timeout)
	case kind == wire.KindTask:
		return Receipt{},
			wire.Invalidf("%s is a command, which is never run twice: ask its session, %s, to start it anew",
				id, wire.Root(id))
	}
	return session.SendPrompt(ctx, c.conn, id, session.Prompt{
		Text: cmp.Or(request.Instruction, "Continue: go on from where you stopped."), Resumes: true,
		Terms: session.Terms{Timeout: request.Timeout, IsGoal: request.Goal},
	}, request.Settings)
}

func (r ResumeRequest) checkFlags(id ID, kind wire.Kind, isInPipeline bool) error {
	switch {
	case r.Goal && kind != wire.KindSession:
		return wire.Invalidf("only a session has a goal, and %s is none", id)
	case kind == wire.KindPipeline || kind == wire.KindSwarm && isInPipeline:
	case r.MaxItems != 0:
		return wire.Invalidf("--max-items is for a pipeline or one of its stages, and %s is neither", id)
	case kind != wire.KindSwarm && (r.All || r.Concurrency != 0 || r.Redo != ""):
		return wire.Invalidf("--all, --concurrency and --redo are for a swarm, and %s is none", id)
	}
	return nil
}

// Stop ends whatever a session, pipeline, swarm or agent is doing, commands included, and returns when it has.
// Nothing new starts from the moment that it is called. What has finished stays, and the rest can be resumed.
func (c *Client) Stop(ctx context.Context, id ID) error {
	kind, err := session.KindOf(c.home, id)
	if err != nil {
		return err
	}
	if kind == wire.KindTask {
		_, err := c.StopTask(ctx, id, false)
		return err
	}
	c.conn.StopBeforeEngineStarts(id)
	return c.conn.Do(ctx, func(r runs.Client) error {
		if kind == wire.KindAgent {
			if err := subagent.CheckNotQueued(ctx, r, id); err != nil {
				return err
			}
		}
		if err := r.Stop(ctx, id); err != nil {
			return err
		}
		return r.EndOrphanedCommands(ctx, wire.Root(id))
	})
}

// StopAll stops every session and swarm that is at work, and lists them. Crons stay scheduled.
func (c *Client) StopAll(ctx context.Context) ([]ID, error) { return session.StopAll(ctx, c.conn) }

// Remove stops a session, pipeline, swarm or agent, and deletes it with all that it started: history, conversations and output.
// The files that it changed stay as they are, and its worktrees' work stays on their branches.
// If it is interrupted, what is left is refused until a second call has finished the removal.
func (c *Client) Remove(ctx context.Context, id ID) error { return removal.Remove(ctx, c.conn, id) }

// WithIgnoredFiles lists the agents under id whose worktrees have files that git ignores. No branch has those files,
// so [Client.Remove] deletes them for good.
func (c *Client) WithIgnoredFiles(id ID) []ID { return removal.WithIgnoredFiles(c.home, id) }

// PruneOptions picks the sessions to remove.
type PruneOptions struct {
	// OlderThan is how long a session must have been idle.
	OlderThan time.Duration
	// Resumable also removes those with a turn, agent or swarm that did not complete.
	Resumable bool
}

// Prune removes old sessions and swarms, and lists those that it spared because they can be resumed, are damaged, or
// have files in a worktree that git ignores. It also finishes any removal that was interrupted, and then gives the
// room that the engine's databases no longer need back to the disk.
func (c *Client) Prune(ctx context.Context, options PruneOptions) (removed, spared []ID, err error) {
	removed, spared, err = removal.Prune(ctx, c.conn, options.OlderThan, options.Resumable)
	if c.home.External() || ctx.Err() != nil {
		return removed, spared, err
	}
	return removed, spared, errors.Join(err, c.conn.Do(ctx, func(runs.Client) error { return engine.Shrink(ctx, c.home) }))
}

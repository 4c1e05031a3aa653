package pipeline

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/swarm/pipeline/definition"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// start is a request from outside any conversation that has been checked. None of it is stored yet.
type start struct {
	Planner
	change    *session.Prepared
	file      definition.Pipeline
	next      draft
	endsPilot bool
}

// Start starts the pipeline of a file with no lead model, in a session of its own. If the id names a pipeline already,
// it attaches to that one, reruns what that one did not complete, or amends it.
func Start(
	ctx context.Context, conn runs.Connection, id skeptype.ID, path string, request Request, settings skeptype.Settings,
) (skeptype.Receipt, error) {
	// Of two commands at once, one plans and the other attaches.
	unlock, err := plan.LockPipeline(ctx, conn.Home, id)
	if err != nil {
		return skeptype.Receipt{}, err
	}
	defer unlock()
	s, err := prepare(conn.Home, session.Request{ID: id, Settings: settings, Pooled: request.Pool != ""}, path, request)
	if err != nil {
		return skeptype.Receipt{}, err
	}
	if len(s.next.differences) > 0 && !request.Amend {
		return skeptype.Receipt{}, wire.Invalidf("the id %s is taken by a pipeline that differs:\n  %s\n"+
			"With --amend, it would run only what is new or changed, and --dry-run says how much that is.\n"+
			`Or choose another id, or "skep rm %[1]s"`, id, strings.Join(s.next.differences, "\n  "))
	}
	if s.change.IsNew {
		err = s.startNew(ctx, conn, request)
	} else {
		err = s.startAgain(ctx, conn)
	}
	if err != nil {
		return skeptype.Receipt{}, err
	}
	return s.change.Receipt(id), nil
}

func prepare(h home.Home, owner session.Request, path string, request Request) (s start, err error) {
	id := owner.ID
	if kind, _ := session.KindOf(h, id); kind != "" && kind != wire.KindPipeline {
		return s, session.ErrTaken(id)
	}
	stored := Plan{ID: id}
	if session.Exists(h, id) {
		if stored, err = planFile(h, id).Require(); err != nil {
			return s, err
		}
	}
	owner.ID, owner.Pooled = wire.HostSessionID(id), owner.Pooled || stored.Pool != ""
	if s.change, err = session.Prepare(h, owner); err != nil {
		return s, err
	}
	s.Planner = Planner{swarm.PlannerFor(runs.Client{Home: h}, s.change)} // A bad request starts no engine.
	if s.file, err = s.load(path, request); err != nil {
		return s, err
	}
	for _, stage := range s.file.Stages {
		if _, err := s.change.CheckSkill(stage.Template); err != nil {
			return s, err
		}
	}
	s.next, err = s.draft(stored, s.file, request)
	s.endsPilot = stored.Limit > 0 && s.next.Limit == 0
	if s.change.IsNew {
		s.change.Scope.Session.Title = s.next.Description
	}
	return s, err
}

// load reads a file, and holds it to the session's permissions.
func (s start) load(path string, request Request) (definition.Pipeline, error) {
	results, _ := os.Stat(request.Out)
	file, err := definition.Load(path, func(path string) error {
		if source, _ := os.Stat(path); os.SameFile(source, results) {
			return wire.Invalidf("the results would overwrite %s: name another file for --out", path)
		}
		return s.permit(request, permission.ReadPath(path))
	})
	if err != nil {
		return file, err
	}
	return file, s.permitNeeds(file, request)
}

func (s start) permitNeeds(file definition.Pipeline, request Request) error {
	needs, err := s.Needs(file)
	for _, need := range needs {
		if err := s.permit(request, need.Action); err != nil {
			return file.ErrorAt(need.Line, err)
		}
	}
	return err
}

// permit takes a person's start for their approval. What the session refuses outright, no file may do.
func (s start) permit(request Request, action permission.Action) error {
	if request.FromModel {
		return s.change.CheckUnasked("that", action)
	}
	if refusal, isRefused := errors.AsType[*permission.Refusal](s.change.Guard().Check(action)); isRefused {
		return wire.Invalidf("a pipeline's file cannot do what its agents may not: %w", refusal)
	}
	return nil
}

func (s start) startNew(ctx context.Context, conn runs.Connection, request Request) error {
	if request.Amend {
		s.change.Warnf("there was no pipeline %s to amend, so this is a new one", s.next.ID)
	}
	f, err := s.readFlow(ctx)
	if err != nil {
		return err
	}
	if request.Limit == 0 {
		swarm.WarnIfLarge(s.change, f.project())
	}
	if err := s.storeParts(ctx, s.next); err != nil {
		return err
	}
	return wake(ctx, conn, s.change, s.next.Plan)
}

// startAgain reruns what has failed only where a swarm's own command would: with no change, and once it has ended.
// A model has one call for both, so its amendment is a resume too.
func (s start) startAgain(ctx context.Context, conn runs.Connection) error {
	isOpen, err := deliverIfOpen(ctx, conn, s.change, s.next.ID)
	before := s.change.Scope.Policy
	onlyAttaches := isOpen && s.next.isRepeat && !s.next.FromModel && before.With(s.change.Policy).Budget == before.Budget
	if onlyAttaches || err != nil {
		return err
	}
	if err := s.storeParts(ctx, s.next); err != nil {
		return err
	}
	if s.endsPilot {
		s.change.Warnf("%s was a pilot, and with no --limit it now runs all its items", s.next.ID)
	}
	onlyInterrupted := !s.next.FromModel && (isOpen || len(s.next.differences) > 0)
	if err := noteReruns(ctx, conn, s.change, s.next.Plan, onlyInterrupted); err != nil {
		return err
	}
	return wake(ctx, conn, s.change, s.next.Plan)
}

// Plan stores the pipeline of a file for a session's model. If the session has one with the id, that is amended, and
// what it did not complete runs again.
func (p Planner) Plan(ctx context.Context, id skeptype.ID, file definition.Pipeline, request Request) (*wire.Launch, error) {
	unlock, err := plan.LockPipeline(ctx, p.home(), id)
	if err != nil {
		return nil, err
	}
	defer unlock()
	next, err := p.draftFor(ctx, id, file, request)
	if err == nil {
		err = p.storeParts(ctx, next)
	}
	if err == nil && next.Version > 1 {
		err = noteReruns(ctx, p.Agents.Runs.Connection(), &session.Prepared{Scope: p.Agents.Scope}, next.Plan, false)
	}
	if err != nil {
		return nil, err
	}
	return next.launch(), planFile(p.home(), id).Write(next.Plan)
}

// Check finds what Plan would refuse.
func (p Planner) Check(ctx context.Context, id skeptype.ID, file definition.Pipeline, request Request) error {
	_, err := p.draftFor(ctx, id, file, request)
	return err
}

func (p Planner) draftFor(ctx context.Context, id skeptype.ID, file definition.Pipeline, request Request) (draft, error) {
	stored, exists, err := planFile(p.home(), id).Read()
	if err != nil {
		return draft{}, err
	}
	if exists {
		if isOpen, err := p.Agents.Runs.IsOpen(ctx, id); isOpen || err != nil {
			return draft{}, cmp.Or(err, wire.Invalidf("pipeline %s is running: wait for it to end", id))
		}
	}
	stored.ID, request.Amend = id, true
	return p.draft(stored, file, request)
}

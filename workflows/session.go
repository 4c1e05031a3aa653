package workflows

import (
	"errors"
	"slices"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

const (
	maxUnread  = 100
	seenWindow = 64
)

// session is one run of a session. It is open while there is work, and the next message starts the next.
type session struct {
	conversation
	ctx       workflow.Context // the run's context, which outlasts an update's
	ready     bool
	beginErr  error          // why the run could not begin
	policy    workflow.Mutex // held by whoever may write the policy record
	last      wire.Outcome
	interrupt workflow.CancelFunc // of the latest turn
	isFire    bool                // A cron started the run, so its services end with it.
	resting   bool                // It has been noted as idle, and has had no delivery since.
}

func runSession(ctx workflow.Context, in wire.SessionInput) (wire.Ending, error) {
	s := &session{conversation: conversation{agentType: skeptype.TypeLead}, ctx: ctx, policy: workflow.NewMutex(ctx)}
	s.hasCheck = s.checksOnce
	s.isFire = in.IsFire || in.First != nil
	if err := workflow.SetUpdateHandlerWithOptions(ctx, wire.UpdateSend, s.receive, workflow.UpdateHandlerOptions{
		Validator: s.validateDelivery,
	}); err != nil {
		return wire.Ending{}, err
	}
	workflow.Go(ctx, s.handleInterrupts)
	s.beginErr = s.begin(ctx, in.Carried)
	s.ready = true
	if s.beginErr != nil {
		// Whoever sent a message must hear why.
		awaitUncancelled(ctx, func() bool { return workflow.AllHandlersFinished(ctx) })
		return wire.Ending{}, s.beginErr
	}
	if in.First != nil {
		if _, err := s.receive(ctx, *in.First); err != nil {
			return wire.Ending{}, err
		}
	}
	return s.run(ctx)
}

// run takes turns until there is nothing to do. It decides to close only while no message is on its way in,
// and does not yield between that decision and its return.
func (s *session) run(ctx workflow.Context) (wire.Ending, error) {
	for {
		quiet := func() bool { return workflow.AllHandlersFinished(ctx) && s.children.allStarted() }
		rollOver := func() bool { return historyIsLong(ctx) && ctx.Err() == nil }
		awaitUncancelled(ctx, func() bool {
			return s.hasTurn() && !rollOver() || quiet() && (s.children.empty() || rollOver() || s.mayRest())
		})

		switch {
		case !s.hasTurn() && s.children.empty():
			return closeRun(ctx, wire.Ending{Outcome: s.last, Checkpoint: &s.Checkpoint}, ownID(ctx))
		case rollOver():
			return wire.Ending{}, workflow.NewContinueAsNewError(ctx, string(wire.KindSession),
				wire.SessionInput{Carried: &s.Checkpoint, IsFire: s.isFire})
		case !s.hasTurn():
			s.rest(ctx)
			continue
		}
		if err := s.takeTurn(ctx); err != nil {
			return wire.Ending{}, err
		}
	}
}

func (s *session) takeTurn(ctx workflow.Context) (err error) {
	turn, interrupt := workflow.WithCancel(ctx)
	defer interrupt()
	s.interrupt = interrupt
	isOutOfTime := s.startClock(turn, interrupt)
	cause := s.work(turn)
	switch {
	case errors.Is(cause, errContinueAsNew):
		return nil
	case ctx.Err() != nil:
		s.endTasks(ctx)
	case cause != nil && isOutOfTime():
		cause = errOutOfTime
		s.endAwaitedTasks(ctx)
	}
	_ = s.policy.Lock(detached(ctx))
	defer s.policy.Unlock()
	s.last, err = s.endTurn(ctx, cause)
	return err
}

func (s *session) hasTurn() bool { return s.Turn != nil || countToAnswer(s.Inbox) > 0 || s.Compact }

// mayRest reports whether only services keep the run open, and that has yet to be noted.
func (s *session) mayRest() bool {
	return !s.resting && !s.hasTurn() && !s.hasWorkingChild()
}

func (s *session) hasWorkingChild() bool {
	return slices.ContainsFunc(s.Children, func(c wire.Child) bool { return !c.Service })
}

// rest makes the session idle for all who ask, though its run stays open as the parent of its services.
// Those of a cron's fire are ended instead.
func (s *session) rest(ctx workflow.Context) {
	_ = s.policy.Lock(detached(ctx))
	defer s.policy.Unlock()
	if !s.mayRest() {
		return
	}
	s.resting = true
	if s.isFire {
		for _, service := range s.Children {
			workflow.RequestCancelExternalWorkflow(detached(ctx), string(service.ID), "")
		}
		return
	}
	setState(ctx, skeptype.Idle)
	_, _ = executeLocal(ctx, wire.NoteRest, "rest, with services running", wire.None{})
}

func (s *session) handleInterrupts(ctx workflow.Context) {
	interrupts := workflow.GetSignalChannel(ctx, wire.SignalInterrupt)
	for {
		var turn wire.TurnID
		interrupts.Receive(ctx, &turn)
		if s.interrupt == nil {
			// The run's first turn may be about to begin. If it is not, the interrupt must not wait for a later prompt.
			drops := dropStrayInterrupts.applies(ctx)
			awaitUncancelled(ctx, func() bool {
				return s.interrupt != nil || drops && s.ready && !s.hasTurn() && workflow.AllHandlersFinished(ctx)
			})
		}
		if s.Turn != nil && (turn == "" || turn == s.Turn.ID()) {
			s.interrupt()
		}
	}
}

func (s *session) validateDelivery(wire.Delivery) error {
	if s.ctx.Err() != nil {
		return temporal.NewApplicationError("the session is stopping", string(wire.FaultStopping))
	}
	if countToAnswer(s.Inbox) >= maxUnread {
		return temporal.NewApplicationError("the session has too many unread messages: wait for it, or stop it",
			string(wire.FaultInvalid))
	}
	return nil
}

// receive takes a delivery. It returns the message that it queued, so that history has it even after a Terminate.
func (s *session) receive(ctx workflow.Context, delivery wire.Delivery) (wire.Message, error) {
	awaitUncancelled(ctx, func() bool { return s.ready })
	if s.beginErr != nil {
		return wire.Message{}, s.beginErr
	}
	_ = s.policy.Lock(detached(ctx))
	defer s.policy.Unlock()
	if slices.Contains(s.Seen, delivery.ID) {
		return wire.Message{}, nil
	}
	if delivery.Undo != nil {
		return wire.Message{}, s.undo(ctx, delivery)
	}
	if s.hasOtherTerms(delivery) {
		return wire.Message{}, temporal.NewApplicationError(wire.TermsBusy, string(wire.FaultInvalid))
	}
	if s.resting {
		s.resting = false
		setState(ctx, skeptype.Running)
	}
	message, err := executeLocal(ctx, wire.Admit, "take a message", delivery)
	if err != nil {
		return wire.Message{}, err
	}
	s.Seen = s.seenWith(delivery.ID)
	s.Compact = s.Compact || delivery.Compact
	if delivery.Prompt != (wire.Text{}) {
		s.Inbox = append(s.Inbox, message)
		return message, nil
	}
	if delivery.Launch != nil {
		s.children.launch(s.background, childOf(*delivery.Launch), *delivery.Launch)
		awaitUncancelled(ctx, s.children.allStarted)
	}
	return wire.Message{}, nil
}

func (s *session) seenWith(id skeptype.MessageID) []skeptype.MessageID {
	return append(slices.Clone(s.Seen[max(len(s.Seen)-seenWindow+1, 0):]), id)
}

// undo runs under the policy's lock, so no prompt is taken until the files and the head have both moved.
// It is finished even if the session is stopped meanwhile.
func (s *session) undo(ctx workflow.Context, delivery wire.Delivery) error {
	if s.hasTurn() || s.hasWorkingChild() {
		return temporal.NewApplicationError(wire.SessionBusy, string(wire.FaultInvalid))
	}
	s.Pending, s.Inbox = append(s.Pending, s.Inbox...), nil
	start := wire.UndoStart{ID: delivery.ID, Request: *delivery.Undo, At: s.Checkpoint}
	moved, err := execute(detached(ctx), wire.Undo, "undo or redo", start)
	if fault, reason := faultOf(err); err != nil {
		return temporal.NewApplicationError(reason, string(fault))
	}
	s.Head, s.Pending, s.Mode, s.Epoch = moved.Head, moved.Pending, moved.Mode, moved.Epoch
	s.Seen = s.seenWith(delivery.ID)
	return nil
}

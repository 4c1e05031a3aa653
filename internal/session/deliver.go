package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"

	"go.temporal.io/api/enums/v1"
	sdk "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// NewMessageID makes up an id for a delivery.
func NewMessageID() skeptype.MessageID { return skeptype.MessageID(rand.Text()[:16]) }

// Deliver stores the change, and sends it to the session with a delivery. It returns once neither can be lost.
func (c *Prepared) Deliver(ctx context.Context, conn runs.Connection, delivery wire.Delivery) error {
	record := c.Scope.Session
	if record.isHostedBy(conn.Home) {
		if err := c.Scope.Caller.Save(conn.Home, record.ID); err != nil {
			return err
		}
	}
	if c.IsNew || c.recordChanged {
		if err := record.Save(conn.Home); err != nil {
			return err
		}
	}
	for _, said := range c.setUpWarnings() {
		if c.Scope.storeWarning(said, warning{Text: said}) && c.isChat {
			c.Scope.Tell(said)
		}
	}
	delivery.Change = c.Policy
	return send(ctx, conn, record, delivery)
}

// SendTo sends a delivery to the session that id belongs to, which keeps its variables.
func SendTo(ctx context.Context, conn runs.Connection, id skeptype.ID, delivery wire.Delivery) error {
	record, err := Find(conn.Home, id)
	if err != nil {
		return err
	}
	return send(ctx, conn, record, delivery)
}

// send hands a delivery to the session's open run, or to a new one. One with no id is given a new id.
func send(ctx context.Context, conn runs.Connection, record Record, delivery wire.Delivery) error {
	delivery.ID = cmp.Or(delivery.ID, NewMessageID())
	err := conn.Do(ctx, func(r runs.Client) error {
		if err := checkHostRuns(ctx, r, record); err != nil {
			return err
		}
		update, err := r.Temporal.UpdateWithStartWorkflow(ctx, sdk.UpdateWithStartWorkflowOptions{
			StartWorkflowOperation: r.Temporal.NewWithStartWorkflowOperation(
				startOptions(record), string(wire.KindSession),
				wire.SessionInput{Title: record.Title, Dir: record.Dir, Prompt: delivery.Prompt}),
			UpdateOptions: sdk.UpdateWorkflowOptions{
				UpdateID: string(delivery.ID), UpdateName: wire.UpdateSend, Args: []any{delivery},
				WaitForStage: sdk.WorkflowUpdateStageCompleted,
			},
		})
		if err != nil {
			return err
		}
		return update.Get(ctx, nil)
	})
	if refusal, refused := errors.AsType[*temporal.ApplicationError](err); refused {
		switch wire.Fault(refusal.Type()) {
		case wire.FaultInvalid:
			return wire.Invalidf("%s", refusal.Message())
		case wire.FaultRequest:
			return errors.New(refusal.Message())
		}
	}
	return err
}

// checkHostRuns refuses to send to another host whose engine is not running, where the delivery would only wait.
func checkHostRuns(ctx context.Context, r runs.Client, record Record) error {
	if record.isHostedBy(r.Home) {
		return nil
	}
	served, err := r.AwaitServed(ctx, record.TaskQueue())
	if served || err != nil {
		return err
	}
	return wire.Invalidf(`session %s works on %s, whose engine is not running: run "skep engine start" there`,
		wire.Root(record.ID), wire.HostOfQueue(record.TaskQueue()))
}

func startOptions(record Record) sdk.StartWorkflowOptions {
	return sdk.StartWorkflowOptions{
		ID:                       string(record.ID),
		TaskQueue:                record.TaskQueue(),
		WorkflowTaskTimeout:      wire.WorkflowTaskTimeout,
		StaticSummary:            text.Code(record.Title),
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
		TypedSearchAttributes: temporal.NewSearchAttributes(
			wire.AttrSession.ValueSet(string(record.ID)),
			wire.AttrHost.ValueSet(wire.HostOfQueue(record.TaskQueue())),
			wire.AttrState.ValueSet(string(skeptype.Running)),
		),
	}
}

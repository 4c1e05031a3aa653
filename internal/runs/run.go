package runs

import (
	"context"
	"slices"
	"time"

	"github.com/skep/skep/internal/runs/feed"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Run is the workflow run that an activity serves, as seen from the worker that has the activity.
type Run struct {
	Client
	ID    skeptype.ID
	RunID string
	Kind  wire.Kind
	// Attempt counts the tries of this activity, from 1.
	Attempt int
	// PoolCeiling is the freest permission mode that this worker gives. It is empty unless the worker is a pool's.
	PoolCeiling skeptype.Mode
}

// Publish tells subscribers of something that has happened in the run.
func (r Run) Publish(event skeptype.Event) {
	event.ID = r.ID
	feed.Of(r.Home, r.ID).Publish(event)
}

// Enter adds the run to its workflow's record, and does no harm if it is repeated. Unless the run continues another
// as new, it counts a launch, and prepare may first change the record, whose Runs are then the earlier ones.
func (r Run) Enter(start wire.RunStart, prepare func(*Record) error) error {
	file := RecordFile(r.Home, r.ID)
	record, _, err := file.Read()
	if err != nil {
		return err
	}
	repeated := slices.Contains(record.Runs, r.RunID)
	record.Runs = slices.DeleteFunc(record.Runs, func(other string) bool { return other == r.RunID })
	hasConversation := r.Kind == wire.KindSession || r.Kind == wire.KindAgent
	if start.Continued || !hasConversation {
		record.Runs = record.Runs[max(len(record.Runs)-1, 0):]
	}
	if !start.Continued {
		if err := prepare(&record); err != nil {
			return err
		}
		record.Resting = false
		if !repeated {
			record.Launches, record.Started = record.Launches+1, time.Now()
		}
	}
	record.Kind, record.Runs = r.Kind, append(record.Runs, r.RunID)
	return file.Write(record)
}

// Begin is Enter for a swarm or a pipeline, which has no conversation to find. It publishes a launch as an event.
func (r Run) Begin(start wire.RunStart, started skeptype.EventType) error {
	err := r.Enter(start, func(record *Record) error {
		record.Outcome = nil
		return nil
	})
	if err == nil && !start.Continued {
		r.Publish(skeptype.Event{Type: started})
	}
	return err
}

// RecordOutcome stores how the run, or a session's turn, has ended. head is nil where there is no conversation.
func (r Run) RecordOutcome(outcome wire.Outcome, work Work, head *wire.Checkpoint) error {
	file := RecordFile(r.Home, r.ID)
	record, found, err := file.Read()
	if !found || record.LastRun() != r.RunID {
		return err // This run was terminated, and has been removed or succeeded by another.
	}
	r.EndWait()
	record.Outcome = &outcome
	record.Work = work
	record.Head = head
	return file.Write(record)
}

// CheckStop fails if a stop on record covers the run, or the turn that an activity works for.
// It comes before all that starts something new, and never before a clean-up.
func (r Run) CheckStop(ctx context.Context, turn wire.TurnID) error {
	by, err := r.StoppedBy(ctx, r.ID, r.RunID, turn)
	if by != "" {
		return Fault(wire.FaultStopped, string(by))
	}
	return err
}

// AcknowledgeStop records that the run is stopping, which holds all its children back at once.
func (r Run) AcknowledgeStop() error {
	return AddStop(r.Home, StopRecord{ID: r.ID, Run: r.RunID, Acknowledged: true})
}

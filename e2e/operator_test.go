package e2e

import (
	"fmt"
	"log/slog"
	"slices"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflow/v1"

	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/runs"
)

// operator has what the Temporal UI has.
func (w *world) operator() runs.Client {
	address := w.engine().Address
	temporal, err := engine.Dial(w.home, slog.New(slog.DiscardHandler), func() (string, error) { return address, nil })
	require.NoError(w, err)
	w.Cleanup(temporal.Close)
	return runs.Client{Home: w.home, Temporal: temporal}
}

func (w *world) terminate(id string) {
	require.NoError(w, w.operator().Temporal.TerminateWorkflow(w.ctx, id, "", "by a test"))
}

type run struct {
	id, kind string
	history  *history.History
}

// runs has the history of every run that a query lists, once it lists at least so many.
func (w *world) runs(query string, least int) (all []run) {
	operator := w.operator()
	var listed []*workflow.WorkflowExecutionInfo
	w.until(fmt.Sprintf("Temporal lists %d runs for %q", least, query), func() bool {
		var err error
		listed, err = operator.List(w.ctx, query)
		require.NoError(w, err)
		return len(listed) >= least
	})
	for _, info := range listed {
		next := run{id: info.GetExecution().GetWorkflowId(), kind: info.GetType().GetName()}
		// A run is listed as soon as it is started, before any of its code has run.
		w.until(next.id+" has taken its first step", func() bool {
			next.history = w.historyOf(operator, info.GetExecution())
			return info.GetCloseTime() != nil ||
				slices.ContainsFunc(next.history.GetEvents(), func(event *history.HistoryEvent) bool {
					return event.GetEventType() == enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED
				})
		})
		all = append(all, next)
	}
	return all
}

func (w *world) historyOf(operator runs.Client, execution *common.WorkflowExecution) *history.History {
	whole := &history.History{}
	events := operator.Temporal.GetWorkflowHistory(w.ctx, execution.GetWorkflowId(), execution.GetRunId(), false,
		enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		require.NoError(w, err)
		whole.Events = append(whole.Events, event)
	}
	return whole
}

func ofType(kind enums.EventType) func(*history.HistoryEvent) bool {
	return func(event *history.HistoryEvent) bool { return event.GetEventType() == kind }
}

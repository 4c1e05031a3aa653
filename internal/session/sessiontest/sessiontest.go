// Package sessiontest gives unit tests a session in a real home, without the cost of a Temporal server.
package sessiontest

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	sdk "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Session is the session "s", in a home and a directory of its own.
type Session struct {
	Home     home.Home
	Scope    session.Scope
	Runs     runs.Client
	Temporal *Temporal
}

// New stores a session that has a model, and that has done nothing yet.
func New(t *testing.T) Session {
	t.Helper()
	h := home.Home{Dir: t.TempDir()}
	settings := skeptype.Settings{
		Dir: t.TempDir(), Env: []string{"SKEP_BASE_URL=http://127.0.0.1:1/v1", "SKEP_MODEL=m"},
	}
	change, err := session.Prepare(h, session.Request{ID: "s", Settings: settings})
	require.NoError(t, err)
	require.NoError(t, change.Scope.Session.Save(h))
	require.NoError(t, change.Scope.Caller.Save(h, "s"))
	require.NoError(t, runs.RecordFile(h, "s").Write(runs.Record{}))
	server := &Temporal{open: map[skeptype.ID]wire.SwarmProgress{}}
	return Session{Home: h, Scope: change.Scope, Runs: runs.Client{Home: h, Temporal: server}, Temporal: server}
}

// Connection reaches the session's runs, under an engine that never changes.
func (s Session) Connection() runs.Connection { return s.Runs.Connection() }

// Run is what an activity of id's workflow is given.
func (s Session) Run(id skeptype.ID) runs.Run { return runs.Run{Client: s.Runs, ID: id} }

// Start opens a run of id, and counts it in id's record.
func (s Session) Start(t require.TestingT, id skeptype.ID) {
	s.Temporal.Open(id, wire.SwarmProgress{})
	record, _, err := runs.RecordFile(s.Home, id).Read()
	require.NoError(t, err)
	require.NoError(t, runs.RecordFile(s.Home, id).WriteInPlace(runs.Record{Launches: record.Launches + 1}))
	require.NoError(t, plan.MarkLaunch(s.Home, id, record.Launches == 0))
}

// End records an outcome, and closes id's run.
func (s Session) End(t require.TestingT, id skeptype.ID, outcome wire.Outcome) {
	record, err := runs.RecordFile(s.Home, id).Require()
	require.NoError(t, err)
	record.Outcome, record.Work.Usage = &outcome, outcome.Tally.Usage
	require.NoError(t, runs.RecordFile(s.Home, id).WriteInPlace(record))
	s.Temporal.Terminate(id)
}

// Temporal answers only which runs are open, and how far a swarm is. Any other call panics.
type Temporal struct {
	sdk.Client
	mu   sync.Mutex
	open map[skeptype.ID]wire.SwarmProgress
}

// Open makes id's run open. If it is a swarm, it reports the progress.
func (f *Temporal) Open(id skeptype.ID, progress wire.SwarmProgress) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.open[id] = progress
}

// Terminate closes id's run, and records nothing.
func (f *Temporal) Terminate(id skeptype.ID) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.open, id)
}

// DescribeWorkflowExecution finds only the runs that are open.
func (f *Temporal) DescribeWorkflowExecution(
	_ context.Context, id, _ string,
) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, open := f.open[skeptype.ID(id)]; !open {
		return nil, serviceerror.NewNotFound(id)
	}
	info := &workflow.WorkflowExecutionInfo{Status: enums.WORKFLOW_EXECUTION_STATUS_RUNNING}
	return &workflowservice.DescribeWorkflowExecutionResponse{WorkflowExecutionInfo: info}, nil
}

// ListWorkflow lists nothing, as an index that lags may.
func (f *Temporal) ListWorkflow(
	context.Context, *workflowservice.ListWorkflowExecutionsRequest,
) (*workflowservice.ListWorkflowExecutionsResponse, error) {
	return &workflowservice.ListWorkflowExecutionsResponse{}, nil
}

// ExecuteWorkflow starts nothing.
func (f *Temporal) ExecuteWorkflow(context.Context, sdk.StartWorkflowOptions, any, ...any) (sdk.WorkflowRun, error) {
	return nil, nil
}

// QueryWorkflow answers with a swarm's progress.
func (f *Temporal) QueryWorkflow(_ context.Context, id, _, _ string, _ ...any) (converter.EncodedValue, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	payloads, err := converter.GetDefaultDataConverter().ToPayloads(f.open[skeptype.ID(id)])
	return sdk.NewValue(payloads), err
}

//go:build slow

package e2e

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	temporal "go.temporal.io/sdk/client"
	"google.golang.org/grpc"

	"github.com/skep/skep/internal/cron"
	"github.com/skep/skep/internal/session"
)

// slowClient is a Temporal client whose changes to a Schedule are held up just before or after they are sent.
type slowClient struct {
	temporal.Client
	before, after func()
}

type slowService struct {
	workflowservice.WorkflowServiceClient
	before, after func()
}

func (c slowClient) WorkflowService() workflowservice.WorkflowServiceClient {
	return slowService{c.Client.WorkflowService(), c.before, c.after}
}

func (s slowService) UpdateSchedule(
	ctx context.Context, update *workflowservice.UpdateScheduleRequest, options ...grpc.CallOption,
) (*workflowservice.UpdateScheduleResponse, error) {
	s.before()
	defer s.after()
	return s.WorkflowServiceClient.UpdateSchedule(ctx, update, options...)
}

func TestWhatFallsDueDuringAChangeIsOfferedOnce(t *testing.T) {
	for name, temporalKnows := range map[string]bool{"before Temporal has the change": false, "after it has": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, func(r *request) reply { hold(r, nil); return say("done") })
			w.cron("create", "go", "--id", "c", "--at", "+1h")

			var due time.Time
			table := cron.Crons{Client: w.operator()}
			slow := slowClient{
				Client: table.Temporal, before: func() { w.passing(due.Add(time.Second)) }, after: func() {},
			}
			if temporalKnows {
				slow.before, slow.after = slow.after, slow.before
			}
			table.Temporal = slow
			require.NoError(t, table.Update(w.ctx, "c", func(c *cron.Cron, _ *session.Caller) error {
				due = time.Now().Add(3 * time.Second)
				c.When.At = "+2s"
				return nil
			}))

			w.untilRequests(1)
			history := w.history("c")
			assert.Len(t, history.Runs, 1)
			assert.Zero(t, history.Skipped)
		})
	}
}

package runs

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/wire"
)

// QueueState is what Temporal knows of a task queue.
type QueueState struct {
	Served  bool // a worker has polled it lately
	Backlog int64
}

// pollerFresh is a little longer than one poll. Temporal remembers a poller for five minutes, which is too long.
const pollerFresh = 75 * time.Second

// Queue describes a task queue.
func (c Client) Queue(ctx context.Context, name string, kind enums.TaskQueueType) (state QueueState, err error) {
	described, err := c.Temporal.WorkflowService().DescribeTaskQueue(ctx, &workflowservice.DescribeTaskQueueRequest{
		Namespace: c.Home.Namespace(), TaskQueue: &taskqueue.TaskQueue{Name: name, Kind: enums.TASK_QUEUE_KIND_NORMAL},
		TaskQueueType: kind, ReportStats: true,
	})
	for _, poller := range described.GetPollers() {
		state.Served = state.Served || time.Since(poller.GetLastAccessTime().AsTime()) < pollerFresh
	}
	state.Backlog = described.GetStats().GetApproximateBacklogCount()
	return state, err
}

// Served reports whether a worker takes the workflows of a task queue.
func (c Client) Served(ctx context.Context, queue string) (bool, error) {
	state, err := c.Queue(ctx, queue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	return state.Served, err
}

// pollerReturn is needed after a server restarts. It then knows no poller, and a worker may pause for ten seconds.
const pollerReturn = 15 * time.Second

// AwaitServed is Served, but gives a worker the time to come back before it says no.
func (c Client) AwaitServed(ctx context.Context, queue string) (served bool, err error) {
	giveUp := time.Now().Add(pollerReturn)
	err = proc.Poll(ctx, func() (bool, error) {
		served, err = c.Served(ctx, queue)
		return served || time.Now().After(giveUp), err
	})
	return served, err
}

// QueryQueue selects the open runs of a task queue.
func QueryQueue(name string) string { return fmt.Sprintf("%s AND TaskQueue = '%s'", QueryOpen, name) }

// MissingAttributes lists the search attributes that the namespace lacks. It tries a query on each, which needs
// fewer rights than listing them.
func (c Client) MissingAttributes(ctx context.Context) (missing []string, err error) {
	for _, key := range wire.Attributes {
		_, err := c.Temporal.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{
			Query: key.GetName() + " = 'none'",
		})
		if _, unknown := errors.AsType[*serviceerror.InvalidArgument](err); unknown {
			missing = append(missing, key.GetName())
		} else if err != nil {
			return nil, err
		}
	}
	return missing, nil
}

// ErrAttributes is the error of a namespace that lacks search attributes.
func (c Client) ErrAttributes(missing []string) error {
	remedy := `"skep doctor --fix" adds them`
	if c.Home.Cluster.IsCloud() {
		remedy = c.CloudStepForAttributes(missing)
	}
	return fmt.Errorf("the namespace lacks the Keyword search attributes %s: %s", strings.Join(missing, ", "), remedy)
}

// CloudStepForAttributes says how to add search attributes in Temporal Cloud, which lets no client do so.
func (c Client) CloudStepForAttributes(missing []string) string {
	command := "tcld namespace search-attributes add --namespace " + c.Home.Namespace()
	for _, name := range missing {
		command += " --search-attribute " + name + "=Keyword"
	}
	return "in Temporal Cloud, add them on the namespace's page, or with: " + command
}

// QueryPooled selects the open runs of all pools.
const QueryPooled = QueryOpen + " AND TaskQueue STARTS_WITH '" + wire.PoolPrefix + "'"

package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	mcpsdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/tools"
	"github.com/skep/skep/skeptype"
)

// Clients give up on a call after a minute.
const longestWait = 45 * time.Second

func (s *server) startSwarm(ctx context.Context, call *mcpsdk.CallToolRequest) (string, error) {
	asked, err := s.own.ParseSwarm(string(call.Params.Arguments))
	if err != nil {
		return "", err
	}
	request := client.SwarmRequest{
		Settings: s.settings, Description: asked.Description, Type: asked.Type, Concurrency: asked.Concurrency,
		OnError: asked.OnError,
		Timeout: asked.Timeout, Schema: asked.Schema, Worktree: asked.Worktree,
		Setup: asked.Setup, Copy: asked.Copy, FromModel: true,
	}
	request.Model = cmp.Or(asked.Model, request.Model)
	for _, job := range asked.Jobs {
		request.Tasks = append(request.Tasks, client.SwarmJob{Item: job.Item, Prompt: job.Prompt, Type: job.Type})
	}
	for _, resume := range asked.Resume {
		request.Resume = append(request.Resume, client.SwarmResume(resume))
	}
	receipt, err := s.client.StartSwarm(ctx, request)
	if err != nil {
		return "", err
	}
	return s.reportStart(ctx, receipt)
}

// reportStart words the report of a swarm or a pipeline that has just been started, with its receipt's warning.
func (s *server) reportStart(ctx context.Context, receipt client.Receipt) (string, error) {
	started, err := s.find(ctx, receipt.ID)
	switch {
	case err != nil:
		return "", err
	case receipt.Warning == "":
	case started.Pipeline != nil:
		started.Pipeline.Warnings = append(started.Pipeline.Warnings, receipt.Warning)
	default:
		started.Swarm.Warnings = append(started.Swarm.Warnings, receipt.Warning)
	}
	return s.fit(ctx, started)
}

type swarmArgs struct {
	ID      client.ID `json:"swarm_id"`
	Timeout *int64    `json:"timeout"`
	Prompt  string    `json:"prompt"`
	From    *int      `json:"from"`
}

func onSwarm(run func(context.Context, swarmArgs) (string, error)) handler {
	return func(ctx context.Context, call *mcpsdk.CallToolRequest) (string, error) {
		args, err := decode[swarmArgs](call)
		if err != nil {
			return "", err
		}
		return run(ctx, args)
	}
}

// find reports on a swarm or a pipeline.
func (s *server) find(ctx context.Context, id client.ID) (client.Report, error) {
	found, err := s.client.Status(ctx, id)
	if err == nil && found.Swarm == nil && found.Pipeline == nil {
		err = fmt.Errorf("%s is no swarm: swarm_status with no swarm_id lists them", id)
	}
	return found, err
}

// fit words what find has found, within the size of a result.
func (s *server) fit(ctx context.Context, found client.Report) (string, error) {
	if found.Pipeline != nil {
		return s.own.FitPipeline(*found.Pipeline, s.client.PipelineResults(ctx, found.Pipeline.PipelineID))
	}
	return s.own.FitSwarm(*found.Swarm)
}

type listedSwarm struct {
	ID          client.ID `json:"swarm_id"`
	Description string    `json:"description"`
	CreatedAt   time.Time `json:"created_at"`
}

func (s *server) status(ctx context.Context, args swarmArgs) (string, error) {
	const mostListed = 100
	if args.ID != "" {
		found, err := s.find(ctx, args.ID)
		if err == nil && args.From != nil && found.Swarm == nil {
			err = fmt.Errorf("%s is a pipeline: from is for the swarm of one of its stages", args.ID)
		} else if err == nil && args.From != nil {
			*found.Swarm, err = s.page(ctx, *found.Swarm, *args.From)
		}
		if err != nil {
			return "", err
		}
		return s.fit(ctx, found)
	}
	sessions, err := s.client.ListWith(ctx, client.ListOptions{Limit: mostListed, Dir: s.settings.Dir, WithSwarms: true})
	listed := []listedSwarm{}
	for _, session := range sessions {
		for _, id := range slices.Concat(session.Swarms, session.Pipelines) {
			if len(listed) < mostListed {
				listed = append(listed, listedSwarm{id, session.Title, session.CreatedAt})
			}
		}
	}
	return encode(listed, err)
}

// page gives a report the agents from an index on, as many as a result can hold.
func (s *server) page(ctx context.Context, swarm client.Swarm, from int) (client.Swarm, error) {
	swarm.Omitted, swarm.Agents = swarm.Total(), []client.SwarmAgent{}
	for agent, err := range s.client.Agents(ctx, swarm.SwarmID, client.AgentsOptions{From: from}) {
		if err != nil || len(swarm.Agents) == tools.MostShortened {
			return swarm, err
		}
		swarm.Omitted, swarm.Agents = swarm.Omitted-1, append(swarm.Agents, agent)
	}
	return swarm, nil
}

// wait reports on a swarm once it has ended, or the time has run out. Meanwhile it passes the swarm's progress on.
func (s *server) wait(ctx context.Context, call *mcpsdk.CallToolRequest) (string, error) {
	args, err := decode[swarmArgs](call)
	if err != nil {
		return "", err
	}
	limit := longestWait
	if args.Timeout != nil {
		limit = time.Duration(min(*args.Timeout, limit.Milliseconds())) * time.Millisecond
	}
	waiting, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	found, err := s.find(ctx, args.ID)
	if err != nil {
		return "", err
	}
	notifier := progressNotifier{call: call, told: -1, swarms: map[client.ID]skeptype.SwarmProgress{}}
	notifier.noteReport(ctx, found)
	subscription := s.client.Subscribe(args.ID, func(event client.Event) {
		if _, isOwn := notifier.swarms[event.ID]; isOwn && event.Progress != nil {
			notifier.swarms[event.ID] = *event.Progress
			notifier.notify(ctx)
		}
	})
	_, _ = s.client.Wait(waiting, client.Receipt{ID: args.ID}) // Whatever ended the wait, the status tells it.
	subscription.Close()
	found, err = s.find(ctx, args.ID)
	if err != nil {
		return "", err
	}
	notifier.noteReport(ctx, found)
	return s.fit(ctx, found)
}

// progressNotifier tells a client that has asked for progress how many agents have ended, in a swarm or in all stages.
type progressNotifier struct {
	call   *mcpsdk.CallToolRequest
	swarms map[client.ID]skeptype.SwarmProgress
	told   int
}

func (n *progressNotifier) noteReport(ctx context.Context, found client.Report) {
	if swarm := found.Swarm; swarm != nil {
		n.swarms[swarm.SwarmID] = skeptype.SwarmProgress{Summary: swarm.Summary, Total: swarm.Total()}
	}
	for _, stage := range cmp.Or(found.Pipeline, &client.Pipeline{}).Stages {
		n.swarms[stage.SwarmID] = skeptype.SwarmProgress{Summary: stage.Summary, Total: stage.Total()}
	}
	n.notify(ctx)
}

func (n *progressNotifier) notify(ctx context.Context) {
	var ended, total int
	for _, swarm := range n.swarms {
		ended, total = ended+swarm.Summary.Completed+swarm.Summary.Failed+swarm.Summary.Aborted, total+swarm.Total
	}
	// The protocol wants each figure to be above the last.
	if token := n.call.Params.GetProgressToken(); token != nil && ended > n.told {
		n.told = ended
		_ = n.call.Session.NotifyProgress(ctx, &mcpsdk.ProgressNotificationParams{
			ProgressToken: token, Progress: float64(ended), Total: float64(total),
			Message: fmt.Sprintf("%d of %d agents have ended", ended, total),
		})
	}
}

func (s *server) resume(ctx context.Context, args swarmArgs) (string, error) {
	_, err := s.find(ctx, args.ID)
	if err == nil {
		_, err = s.client.Resume(ctx, client.ResumeRequest{Settings: s.settings, ID: args.ID, Instruction: args.Prompt})
	}
	if err != nil {
		return "", err
	}
	return s.status(ctx, args)
}

func (s *server) stop(ctx context.Context, args swarmArgs) (string, error) {
	_, err := s.find(ctx, args.ID)
	if err == nil {
		err = s.client.Stop(ctx, args.ID)
	}
	if err != nil {
		return "", err
	}
	return s.status(ctx, args)
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func (a *app) logCommand() *cobra.Command {
	var follow bool
	command := &cobra.Command{
		Use: "log ID", Short: "Print the whole conversation of a session or an agent, or those of a swarm or a pipeline",
		Args: cobra.ExactArgs(1),
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			id := client.ID(args[0])
			messages, err := c.Log(ctx, id)
			if err != nil {
				return err
			}
			if a.json && !follow {
				return printJSON(a.console, messages)
			}
			printer := logPrinter{app: a, speaker: id, printed: map[client.ID]int{}, unread: map[client.ID]error{}}
			for _, message := range messages {
				printer.print(message)
			}
			if !follow {
				return nil
			}
			return printer.follow(ctx, c, id)
		}),
	}
	command.Flags().BoolVarP(&follow, "follow", "f", false,
		"go on printing until the work ends (with --json, as JSON Lines)")
	return command
}

type logPrinter struct {
	*app
	mu      sync.Mutex          // Each stage of a pipeline has a subscription of its own.
	speaker client.ID           // of the last message
	printed map[client.ID]int   // how many of each speaker's messages
	unread  map[client.ID]error // An agent's next change reads the same messages again.
}

// follow prints the new messages as they come, until the work ends.
func (p *logPrinter) follow(ctx context.Context, c *client.Client, id client.ID) error {
	found, err := c.WithMostAgents(0).Status(ctx, id)
	if found.Session != nil && id != wire.Root(id) { // The session of work with no lead stands for that work.
		return p.follow(ctx, c, wire.Root(id))
	} else if err != nil {
		return err
	}
	var subscriptions []*client.Subscription
	switch {
	case found.Pipeline != nil:
		for _, stage := range found.Pipeline.Stages {
			subscriptions = append(subscriptions, p.subscribe(ctx, c, stage.SwarmID, skeptype.TopicAgents))
		}
	case found.Swarm != nil:
		subscriptions = append(subscriptions, p.subscribe(ctx, c, id, skeptype.TopicAgents))
	default:
		subscriptions = append(subscriptions, p.subscribe(ctx, c, id, skeptype.TopicConversation))
	}
	_, err = c.WithMostAgents(0).Wait(ctx, client.Receipt{ID: id})
	for _, subscription := range subscriptions {
		if err == nil {
			err = subscription.Sync(ctx)
		}
		subscription.Close()
	}
	return cmp.Or(err, errors.Join(slices.Collect(maps.Values(p.unread))...))
}

func (p *logPrinter) subscribe(ctx context.Context, c *client.Client, id client.ID, topic skeptype.Topic) *client.Subscription {
	var state skeptype.Snapshot
	agents := map[client.ID]client.Conversation{}
	return c.Subscribe(id, func(event client.Event) {
		p.mu.Lock()
		defer p.mu.Unlock()
		state = state.Apply(event)
		p.printNew(id, state.Conversation)
		for _, agent := range changedAgents(event) {
			agents[agent], p.unread[agent] = c.Conversation(ctx, agent, agents[agent])
			p.printNew(agent, agents[agent])
		}
	}, topic)
}

// changedAgents lists the agents of a swarm that an event has news of.
func changedAgents(event client.Event) (ids []client.ID) {
	var swarm *client.Swarm
	if event.Snapshot != nil {
		swarm = event.Snapshot.Swarm
	} else if event.Change != nil {
		swarm = event.Change.Swarm
	}
	for _, agent := range cmp.Or(swarm, &client.Swarm{}).Agents {
		if agent.Started {
			ids = append(ids, agent.AgentID)
		}
	}
	return ids
}

func (p *logPrinter) printNew(speaker client.ID, said client.Conversation) {
	for _, message := range said.Messages[min(p.printed[speaker], len(said.Messages)):] {
		p.print(message)
	}
}

func (p *logPrinter) print(message client.Message) {
	p.printed[message.ID]++
	if p.json {
		_ = printJSONLine(p.console, message)
		return
	}
	if message.ID != p.speaker {
		p.speaker = message.ID
		p.printf("── %s ──\n", message.ID)
	}
	switch message.Role {
	case skeptype.RoleUser:
		p.printf("%s\n", indented("> ", message.Content+attachmentNote(message)))
	case skeptype.RoleTool:
		p.printf("%s\n", indented("  │ ", message.Content))
	default:
		if strings.TrimSpace(message.Content) != "" {
			p.printf("%s\n", strings.TrimSpace(message.Content))
		}
		if message.Interrupted {
			p.printf("[interrupted]\n")
		}
		for _, call := range message.ToolCalls {
			p.printf("● %s %s", call.Name, call.Summary)
		}
	}
}

func indented(prefix, lines string) string {
	return prefix + strings.ReplaceAll(strings.TrimRight(lines, "\n"), "\n", "\n"+prefix)
}

func attachmentNote(message client.Message) (note string) {
	for _, name := range message.Files {
		note += "\n[file " + name + "]"
	}
	if message.Images > 0 {
		note += "\n[" + text.Plural(message.Images, "image") + "]"
	}
	return note
}

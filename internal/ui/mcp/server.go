// Package mcp offers skep's swarms, pipelines and crons to another agent, over MCP. The work outlives that agent.
package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	mcpsdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/tools"
	"github.com/skep/skep/internal/wire"
)

type server struct {
	client   *client.Client
	settings client.Settings // the person's, which no call can change
	own      tools.Exported
}

const instructions = `skep runs swarms of agents, and crons, that survive crashes and go on after you exit. ` +
	`Start a swarm, then call swarm_wait until its status is final. ` +
	`If it is waiting for an approval, ask the person to run "skep approvals".`

// Serve answers on a transport until the client hangs up.
func Serve(ctx context.Context, c *client.Client, settings client.Settings, transport mcpsdk.Transport) error {
	s, err := newServer(c, settings)
	if err != nil {
		return err
	}
	protocol := mcpsdk.NewServer(&mcpsdk.Implementation{Name: "skep", Version: engine.Version()}, &mcpsdk.ServerOptions{
		Instructions: instructions,
	})
	for _, t := range s.tools() {
		protocol.AddTool(t.Tool,
			func(ctx context.Context, request *mcpsdk.CallToolRequest) (*mcpsdk.CallToolResult, error) {
				said, err := t.run(ctx, request)
				if err != nil {
					said = "Error: " + err.Error()
				}
				return &mcpsdk.CallToolResult{
					Content: []mcpsdk.Content{&mcpsdk.TextContent{Text: said}}, IsError: err != nil,
				}, nil
			})
	}
	return protocol.Run(ctx, transport)
}

func newServer(c *client.Client, settings client.Settings) (*server, error) {
	h, err := home.Open("")
	if err != nil {
		return nil, err
	}
	own, configErr := config.Load(h.Config())
	settings.Dir, err = filepath.Abs(settings.Dir)
	// The mode is named outright, so that resuming work that was started in a freer mode gives the client no more.
	settings.Permission = cmp.Or(settings.Permission, own.Permissions.Mode)
	s := &server{client: c.WithMostAgents(client.ViewedAgents), settings: settings, own: tools.Export(h, own, settings.Dir)}
	return s, cmp.Or(configErr, err, wire.CheckMode(settings.Permission))
}

type tool struct {
	*mcpsdk.Tool
	run handler
}

type handler func(context.Context, *mcpsdk.CallToolRequest) (string, error)

func (s *server) tools() []tool {
	export := func(name, description string, parameters json.RawMessage, readOnly bool, run handler) tool {
		return tool{
			&mcpsdk.Tool{Name: name, Description: description, InputSchema: parameters,
				Annotations: &mcpsdk.ToolAnnotations{ReadOnlyHint: readOnly}}, run,
		}
	}
	exportAsItIs := func(name string, readOnly bool, run handler) tool {
		description, parameters := s.own.Describe(name)
		return export(name, description, parameters, readOnly, run)
	}
	_, swarmParameters := s.own.Describe("agent_swarm")
	ownWords, pipelineParameters := s.own.Describe("pipeline")
	_, pipelineFormat, _ := strings.Cut(ownWords, "\n\n") // The first paragraph is true only for skep's own model.
	bySwarm := func(further, required string) json.RawMessage {
		return fmt.Appendf(nil, `{"type":"object","properties":{"swarm_id":{"type":"string"}%s},"required":[%s]}`,
			further, required)
	}
	const id = `"swarm_id"`
	return []tool{
		export("swarm_start", "Start an agent for each item or task, and answer at once with the swarm. "+
			"Use it for items that are independent and alike. "+
			"The agents see nothing of your conversation, so each prompt must stand alone, and should ask for a "+
			"short answer in one fixed form.",
			swarmParameters, false, s.startSwarm),
		export("swarm_status", "Report on a swarm, with its results so far. "+
			"With no swarm_id, list the swarms of this directory.",
			bySwarm(fmt.Sprintf(`,"from":{"type":"integer","description":"If agents were omitted: list %d, from this index."}`,
				tools.MostShortened), ""), true, onSwarm(s.status)),
		export("swarm_wait", "Wait for a swarm to end, and report on it. "+
			"If the time runs out first, the status is still running: call again.",
			bySwarm(fmt.Sprintf(`,"timeout":{"type":"integer","description":"In milliseconds, up to %d."}`,
				longestWait.Milliseconds()), id), true, s.wait),
		export("swarm_resume",
			"Rerun the agents of a swarm that did not complete, with their conversations, and answer at once.",
			bySwarm(`,"prompt":{"type":"string","description":"A further instruction for them."}`, id), false,
			onSwarm(s.resume)),
		export("swarm_stop", "Stop a swarm. What has completed stays, and the rest can be resumed.", bySwarm("", id),
			false, onSwarm(s.stop)),
		exportAsItIs("cron_create", false, s.createCron),
		exportAsItIs("cron_list", true, s.listCrons),
		exportAsItIs("cron_delete", false, s.deleteCron),
		export("pipeline", "Start a YAML file of stages, each a swarm on the results of the one before, and answer at once. "+
			"Pass its pipeline_id to swarm_wait, swarm_status, swarm_resume and swarm_stop as their swarm_id.\n\n"+pipelineFormat,
			pipelineParameters, false, s.startPipeline),
	}
}

// decode refuses an argument that a tool lacks, since ignoring it could mislead.
func decode[A any](request *mcpsdk.CallToolRequest) (args A, err error) {
	if len(request.Params.Arguments) == 0 {
		return args, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(request.Params.Arguments))
	decoder.DisallowUnknownFields()
	return args, decoder.Decode(&args)
}

func encode[T any](value T, err error) (string, error) {
	encoded, encodeErr := json.Marshal(value)
	return string(encoded), cmp.Or(err, encodeErr)
}

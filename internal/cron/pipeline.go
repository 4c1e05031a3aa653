package cron

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/swarm/pipeline"
	"github.com/skep/skep/internal/swarm/pipeline/definition"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Pipeline is what a cron's record says of its pipeline. That may be large, so it has a file of its own.
type Pipeline struct {
	Path        string    `json:"path"` // that it was read from
	Description string    `json:"description"`
	Hash        wire.Hash `json:"hash"`

	unstored *definition.Pipeline
}

const pipelinesFolder = "pipelines"

// sessionFor is a fire's session, as far as a pipeline is checked against it.
func (c Cron) sessionFor(h home.Home, record session.Record, creator session.Caller) *session.Prepared {
	scope := session.Scope{Home: h, Session: record, Caller: creator, Policy: c.Policy}
	scope.Policy.Mode = cmp.Or(c.Policy.Mode, creator.Config.Permissions.Mode) // A draft may have none yet.
	return &session.Prepared{Scope: scope.ForAgent(skeptype.TypeLead, wire.Toolset{}, "")}
}

// ReadPipeline gives the cron the pipeline of a file, as that is now. An empty path changes nothing.
func (c *Cron) ReadPipeline(h home.Home, path string, creator session.Caller) (warnings []string, _ error) {
	if path == "" {
		return nil, nil
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	record := session.Record{ID: wire.HostSessionID(skeptype.ID(c.ID)), Dir: c.Dir}
	file, warnings, err := pipeline.ReadForCron(c.sessionFor(h, record, creator), path)
	if file.Command == "" {
		warnings = append(warnings, "Its items are stored now, so every fire has the same. "+
			"With items: {command: …} in the file, each fire lists them afresh.")
	}
	c.Pipeline = Pipeline{path, creator.Redact(file.Description), wire.HashOf(text.JSON(file, "")), &file}
	return warnings, err
}

func (cs Crons) pipelineFile(c Cron) string {
	return cs.file(c.ID, pipelinesFolder, string(c.Pipeline.Hash))
}

func (cs Crons) storePipeline(c Cron) error {
	if c.Pipeline.unstored == nil {
		return nil
	}
	return disk.WriteJSON(cs.pipelineFile(c), c.Pipeline.unstored)
}

func (cs Crons) dropOtherPipelines(c Cron) error {
	names, err := disk.List(cs.file(c.ID, pipelinesFolder))
	for _, name := range names {
		if name != string(c.Pipeline.Hash) {
			err = errors.Join(err, disk.Remove(cs.file(c.ID, pipelinesFolder, name)))
		}
	}
	return err
}

// planPipeline stores the pipeline of a fire's session. What no retry can cure is wire.ErrInvalid.
func (cs Crons) planPipeline(ctx context.Context, c Cron, record session.Record, creator session.Caller) (*wire.Launch, error) {
	file, found, err := disk.ReadJSON[definition.Pipeline](cs.pipelineFile(c))
	if !found {
		return nil, wire.Invalidf(`the cron's copy of its pipeline cannot be read (%v): "skep cron edit %s --pipeline FILE" `+
			"stores it again", cmp.Or(err, fs.ErrNotExist), c.ID)
	}
	return pipeline.PlanFire(ctx, cs.Client, c.sessionFor(cs.Home, record, creator), file)
}

// pipelineResult is the answer of a pipeline's last agent, or else the results of all its last stage.
func (cs Crons) pipelineResult(ctx context.Context, id skeptype.ID) (result, error) {
	report, err := pipeline.Status(ctx, cs.Client, id)
	ended := result{Status: report.Status, Output: report.Output, Data: report.Data, Error: report.Error}
	ended.Digest = digestOf(report.Output, report.Data)
	if err == nil && report.Output == "" && report.Status != skeptype.Aborted {
		ended.Output, ended.Digest, err = cs.lastStage(ctx, id)
	}
	counts := pipeline.Counts(report)
	if report.Status == skeptype.Completed && report.Stages[0].Items == 0 {
		counts = "There were no items."
	}
	ended.Output = strings.TrimSpace(ended.Output + "\n\n" + counts)
	if report.Status == skeptype.PartialFailure && ended.Error == "" {
		ended.Error = fmt.Sprintf("%s\nTo go on: skep resume %s", cs.firstFailure(ctx, report), id)
	}
	return ended, disk.IgnoreDamage(err) // Damage is the report's error already.
}

// firstFailure is that of the earliest stage, since the others may follow from it.
func (cs Crons) firstFailure(ctx context.Context, report skeptype.Pipeline) string {
	for _, stage := range report.Stages {
		if stage.Summary.Failed+stage.Summary.Aborted > 0 {
			agents, _ := swarm.Overview(ctx, cs.Client, stage.SwarmID, swarm.MostListed)
			if i := slices.IndexFunc(agents.Agents, func(a skeptype.SwarmAgent) bool { return a.Error != "" }); i >= 0 {
				return fmt.Sprintf("%s: %s", agents.Agents[i].AgentID, text.OneLine(agents.Agents[i].Error, 500))
			}
		}
		if len(stage.Failures) > 0 {
			return fmt.Sprintf("%s: %s", stage.SwarmID, text.OneLine(stage.Failures[0].Error, 500))
		}
	}
	return "Not every item has completed."
}

// lastStage lists the first results. Its digest covers them all, in whatever order the items were listed.
func (cs Crons) lastStage(ctx context.Context, id skeptype.ID) (string, wire.Hash, error) {
	const mostListed = 50
	var lines, digests []string
	for agent, err := range pipeline.Results(ctx, cs.Home, id) {
		if err != nil {
			return "", "", err
		}
		if len(lines) < mostListed {
			lines = append(lines, text.OneLine(agent.Item, 80)+": "+text.OneLine(cmp.Or(agent.Error, agent.Output), 300))
		}
		digests = append(digests, string(wire.HashOf(agent.Item, string(agent.Status), string(digestOf(agent.Output, agent.Data)))))
	}
	if len(digests) > len(lines) {
		lines = append(lines, fmt.Sprintf("and %d more", len(digests)-len(lines)))
	}
	slices.Sort(digests)
	return strings.Join(lines, "\n"), wire.HashOf(digests...), nil
}

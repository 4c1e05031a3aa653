package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/swarm/items"
	"github.com/skep/skep/internal/swarm/pipeline/definition"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Preview says what Start would do. It stores nothing, runs no command, and needs neither an engine nor a model.
func Preview(
	ctx context.Context, h home.Home, id skeptype.ID, path string, request Request, settings skeptype.Settings,
) (skeptype.PipelinePreview, error) {
	request.Amend = false // The last list of a command is then the best guess at its next.
	s, err := prepare(h, session.Request{ID: id, Settings: settings, Pooled: true}, path, request)
	if err != nil {
		return skeptype.PipelinePreview{}, err
	}
	f, err := s.readFlow(ctx)
	if err != nil {
		return skeptype.PipelinePreview{}, err
	}
	preview := skeptype.PipelinePreview{
		Differences: s.next.differences, Projection: f.project(), Warnings: slices.Concat(s.next.Warnings, f.inputNotes),
	}
	for _, stage := range f.stages {
		own := stage.preview()
		if slices.Contains(s.next.rechecked, stage.SwarmID) {
			own.Rechecked = own.Kept
		}
		preview.Stages = append(preview.Stages, own)
		preview.Warnings = addWarnings(preview.Warnings, s.warningsOf(f, stage)...)
	}
	if note := "A command lists the items, and a dry run does not run it."; !f.hasInput {
		preview.Warnings = append(preview.Warnings, note)
	} else if s.next.Command != "" {
		preview.Warnings = append(preview.Warnings, note+" This goes by what it listed last.")
	}
	if f.paused != "" {
		preview.Warnings = append(preview.Warnings, "It would pause, since "+f.paused+".")
	}
	return preview, nil
}

func (s start) warningsOf(f *flow, stage *stage) (warnings []string) {
	if len(stage.failures) > 0 {
		first := stage.failures[0]
		warnings = append(warnings, fmt.Sprintf("Stage %s has %s, such as %s: %s", stage.Name,
			text.Plural(len(stage.failures), "failure"), text.OneLine(first.Item, 60), first.Error))
	}
	// A dry run is also for trying a file where no pipeline could start.
	if _, err := f.chosenEndpoint(stage); err != nil && s.next.Pool == "" {
		if stage.Model != "" {
			err = s.file.ErrorAt(stage.Line(definition.KeyModel), err)
		}
		warnings = append(warnings, fmt.Sprint("A start would be refused: ", err))
	}
	return warnings
}

// readFlow works out what the draft would have the stages do, with the results that they have already.
func (s start) readFlow(ctx context.Context) (*flow, error) {
	list := &items.List{}
	var err error
	if s.next.Command == "" {
		err = json.Unmarshal([]byte(s.next.items), list)
	} else {
		list, err = s.next.readItems(s.home())
	}
	if err != nil {
		return nil, err
	}
	f, err := newFlow(runs.Client{Home: s.home()}, s.next.Plan, list, &s.change.Scope)
	if err != nil {
		return nil, err
	}
	return f, f.read(ctx)
}

func (s *stage) preview() skeptype.StagePreview {
	preview := skeptype.StagePreview{
		Name: s.Name, Outline: s.Outline(), MoreMayCome: !s.hasAllItems || len(s.asked) < s.groups,
	}
	counted := map[wire.Hash]bool{}
	for _, order := range s.orders() {
		switch agent, _ := s.swarm.Find(order.Key); {
		case counted[order.Key]:
		case agent.Status == skeptype.Completed:
			preview.Kept++
		default:
			preview.ToRun++
			if preview.ToRun == 1 {
				preview.Prompt = order.Job().Prompt
			}
		}
		counted[order.Key] = true
	}
	return preview
}

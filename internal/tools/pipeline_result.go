package tools

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

// leanPipeline is to a pipeline what leanSwarm is to a swarm.
type leanPipeline struct {
	PipelineID skeptype.ID     `json:"pipeline_id"`
	Status     skeptype.Status `json:"status"`
	WaitingFor string          `json:"waiting_for,omitempty"`
	Hint       string          `json:"resume_hint,omitempty"`
	Stages     []leanStage     `json:"stages"`
	Output     string          `json:"output,omitempty"`
	Data       json.RawMessage `json:"data,omitempty"`
	FullResult string          `json:"full_result,omitempty"`
	Omitted    int             `json:"omitted,omitempty"`
	// Results has the last stage's, if there are several.
	Results []leanAgent `json:"results,omitempty"`
}

type leanStage struct {
	Name     string                 `json:"name"`
	SwarmID  skeptype.ID            `json:"swarm_id"`
	Status   skeptype.Status        `json:"status"`
	Summary  skeptype.Summary       `json:"summary"`
	Failures []skeptype.ItemFailure `json:"failures,omitempty"` // the first few
}

func leanPipelineOf(report skeptype.Pipeline) leanPipeline {
	const shownFailures = 3
	lean := leanPipeline{
		PipelineID: report.PipelineID, Status: report.Status, WaitingFor: report.WaitingFor, Output: report.Output, Data: report.Data,
	}
	if report.Data != nil && json.Valid([]byte(report.Output)) {
		lean.Output = "" // It is the data, and nothing more.
	}
	hints := slices.Concat([]string{report.Error}, report.Warnings)
	for _, s := range report.Stages {
		failures := s.Failures[:min(len(s.Failures), shownFailures)]
		lean.Stages = append(lean.Stages, leanStage{s.Name, s.SwarmID, s.Status, s.Summary, failures})
		if s.Worktree {
			hints = append(hints, fmt.Sprintf(`What stage %s changes is on branches, for "skep merge %s".`, s.Name, s.SwarmID))
		}
	}
	if report.RefusedCalls > 0 {
		hints = append(hints, text.Plural(report.RefusedCalls, "call")+" refused, so some work may not be done.")
	}
	if left := report.Remaining(); left > 0 {
		hints = append(hints, "The person's pilot leaves out "+text.Plural(left, "item")+".")
	}
	lean.Hint = strings.TrimSpace(text.Clip(strings.Join(hints, "\n"), 2000))
	if report.Status.Ended() && report.Status != skeptype.Completed {
		lean.Hint = strings.TrimSpace(lean.Hint + fmt.Sprintf("\nTo go on, call pipeline with this pipeline_id, or: skep resume %s. "+
			`"skep status SWARM_ID --failed" has the causes in a stage.`, report.PipelineID))
	}
	return lean
}

// pipelineResult reads the results only where the report does not have the one answer. They may be nil.
func (in *Invocation) pipelineResult(report skeptype.Pipeline, results iter.Seq2[skeptype.SwarmAgent, error]) (Result, error) {
	lean := leanPipelineOf(report)
	if results != nil && report.Output == "" && report.Status.Ended() {
		for result, err := range results {
			if err != nil {
				return Result{}, err
			} else if len(lean.Results) == swarm.MostListed {
				lean.Omitted++
				continue
			}
			lean.Results = append(lean.Results, leanAgentOf(result))
		}
	}
	return shorten(in, lean, func(path string, room int) string {
		short := lean
		short.FullResult, short.Results = path, slices.Clone(lean.Results[:min(len(lean.Results), MostShortened)])
		short.Omitted += len(lean.Results) - len(short.Results)
		short.Output, short.Data = text.ClipMiddle(report.Output, room), nil
		for i := range short.Results {
			short.Results[i].clip(room)
		}
		return text.JSON(short, "")
	})
}

// withoutResults says where those of a pipeline are, for a notice that has no time to read them all.
func withoutResults(report skeptype.Pipeline) skeptype.Pipeline {
	if report.Output == "" {
		report.Warnings = append(slices.Clip(report.Warnings), fmt.Sprintf(`"skep wait %s" prints its results.`, report.PipelineID))
	}
	return report
}

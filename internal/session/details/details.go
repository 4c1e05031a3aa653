// Package details writes what the Temporal UI shows of a session, pipeline, swarm, agent or task.
// It goes by the same reports as "skep status", so the two agree. A workflow could not: it knows neither what its
// activities wait for, nor what has happened since it closed.
package details

import (
	"context"
	"fmt"
	"strings"

	"go.temporal.io/api/common/v1"
	sdkpb "go.temporal.io/api/sdk/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/inspect"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

const detailsQuery = "__temporal_workflow_metadata"

// Answers reports whether a query is the UI's for the details of something that this package knows.
func Answers(h home.Home, query string, run *common.WorkflowExecution) bool {
	return query == detailsQuery && session.Exists(h, skeptype.ID(run.GetWorkflowId()))
}

// Answer is the answer to that query. If the work cannot be read, the page says why.
func Answer(ctx context.Context, r runs.Client, run *common.WorkflowExecution) (*common.Payloads, error) {
	id := skeptype.ID(run.GetWorkflowId())
	kind, _ := session.KindOf(r.Home, id)
	queries := []*sdkpb.WorkflowInteractionDefinition{{Name: client.QueryTypeStackTrace}}
	if own := map[wire.Kind]string{wire.KindSwarm: wire.QueryProgress, wire.KindTask: wire.QueryState}[kind]; own != "" {
		queries = append(queries, &sdkpb.WorkflowInteractionDefinition{Name: own})
	}
	return converter.GetDefaultDataConverter().ToPayloads(&sdkpb.WorkflowMetadata{
		Definition:     &sdkpb.WorkflowDefinition{Type: string(kind), QueryDefinitions: queries},
		CurrentDetails: Markdown(ctx, r, id, run.GetRunId()),
	})
}

// Markdown describes id as it is now, for the page of one of its runs.
func Markdown(ctx context.Context, r runs.Client, id skeptype.ID, run string) string {
	p := &page{Client: r}
	if record, _, _ := runs.RecordFile(r.Home, id).Read(); run != "" && record.LastRun() != "" && run != record.LastRun() {
		p.add("This is not the latest run of %s. What follows is as of now.", p.link(id))
	}
	report, err := inspect.Status(ctx, r.Connection(), id, swarm.MostListed)
	switch {
	case err != nil:
	case report.Swarm != nil:
		p.addSwarm(*report.Swarm)
	case report.Pipeline != nil:
		err = p.addPipeline(ctx, *report.Pipeline)
	case report.Agent != nil:
		err = p.addAgent(ctx, *report.Agent)
	case report.Task != nil:
		err = p.addTask(*report.Task)
	default:
		err = p.addSession(ctx, *report.Session)
	}
	if err != nil {
		p.addText("It cannot be read", err.Error())
	}
	return strings.Join(p.blocks, "\n\n")
}

// page is Markdown in the making. Whatever skep has not written itself must go in as code.
type page struct {
	runs.Client
	blocks []string
}

func (p *page) add(format string, args ...any) {
	p.blocks = append(p.blocks, fmt.Sprintf(format, args...))
}

func (p *page) link(id skeptype.ID) string {
	record, _, _ := runs.RecordFile(p.Home, id).Read()
	return wire.PageLink(p.Home.Namespace(), id, record.LastRun())
}

// mostTextChars keeps a page short enough for the URL in which the UI sends it to itself.
const mostTextChars = 10_000

// addText adds a text under a label, unless it is empty.
func (p *page) addText(label, content string) {
	if strings.TrimSpace(content) != "" {
		p.add("%s:", label)
		p.add("%s", text.CodeBlock(text.ClipMiddle(content, mostTextChars)))
	}
}

// addFact adds a line under a label, unless it is empty.
func (p *page) addFact(label, line string) {
	if line != "" {
		p.add("%s %s", label, text.Code(text.OneLine(line, 600)))
	}
}

// addCommand offers a command that can be pasted as it is.
func (p *page) addCommand(label string, words ...string) {
	p.add("%s:\n%s", label, text.Code("skep "+strings.Join(words, " ")))
}

func (p *page) addWarnings(warnings ...string) {
	for _, warning := range warnings {
		p.addFact("Warning:", warning)
	}
}

func spent(usage skeptype.Usage) string {
	return text.Plural(usage.InputTokens+usage.OutputTokens, "token")
}

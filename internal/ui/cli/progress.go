package cli

import (
	"fmt"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// progress shows events to a person: streamed text, a line for each tool call, and a bar for a swarm.
type progress struct {
	console
	subject client.ID
	stream  bool
	asks    bool // approvals are put to the person

	mu        sync.Mutex
	reply     strings.Builder // since the last step began
	begun     bool            // A step's start was seen, so the reply lacks no beginning.
	whole     bool            // the reply has been stored
	midLine   bool            // the cursor is after streamed text
	status    string          // the line that is redrawn in place
	lastCall  map[client.ID]int
	lastWait  string
	failures  int
	stages    map[client.ID]skeptype.SwarmProgress // of the pipeline that runs
	suspended bool                                 // Something else has the terminal.
	held      []client.Event                       // until the terminal is given back
}

func newProgress(c console, subject client.ID, stream bool) *progress {
	return &progress{
		console: c, subject: subject, stream: stream,
		lastCall: map[client.ID]int{}, stages: map[client.ID]skeptype.SwarmProgress{},
	}
}

func (p *progress) show(event client.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.suspended {
		p.held = append(p.held, event)
	} else {
		p.render(event)
	}
}

func (p *progress) render(event client.Event) {
	switch event.Type {
	case skeptype.EventStep, skeptype.EventReasoning, skeptype.EventText, skeptype.EventReply:
		if p.stream && event.ID == p.subject {
			p.showReply(event)
		}
	case skeptype.EventToolCall, skeptype.EventToolResult:
		p.showTool(event)
	case skeptype.EventWaiting:
		// A whole swarm says the same.
		if event.Text != p.lastWait && (!p.asks || event.WaitCause != skeptype.WaitApproval) {
			p.lastWait = event.Text
			p.line("… waiting for " + event.Text)
		}
	case skeptype.EventWarning:
		p.line("Warning: " + event.Text)
	case skeptype.EventAgentEnded:
		if event.ID != p.subject && (event.Status == skeptype.Failed || event.Status == skeptype.TimedOut) {
			p.showFailure(event)
		}
	case skeptype.EventTaskEnded:
		if _, _, member := wire.Member(wire.Parent(event.ID)); !member {
			p.lastWait = ""
			p.line(fmt.Sprintf("● task %s (%s) %s", event.ID, event.Text, event.Status))
		}
	case skeptype.EventGoal:
		p.line("◆ " + event.Text)
	case skeptype.EventCompacted:
		if event.ID == p.subject {
			p.line("● the conversation was compacted")
		}
	case skeptype.EventSwarmProgress, skeptype.EventSwarmEnded:
		p.showSwarm(event)
	case skeptype.EventPipelineEnded:
		p.setStatus("")
		clear(p.stages)
	}
}

// showSwarm keeps a swarm's bar on the status line, or there all the stages of a pipeline. Each gets a line as it ends.
func (p *progress) showSwarm(event client.Event) {
	hasEnded, status := event.Type == skeptype.EventSwarmEnded, bar(event)
	if event.Progress.Stage > 0 {
		p.stages[event.ID] = *event.Progress
		status = stagesBar(p.stages, p.width())
	} else if hasEnded {
		status = ""
	}
	p.setStatus(status)
	if hasEnded && (event.Progress.Stage == 0 || event.Progress.Total > 0) {
		p.line(bar(event))
	}
}

// showFailure shows the first few as they happen, so that a person can stop a swarm that is going wrong.
// The bar counts the rest, and the closing report has their causes.
func (p *progress) showFailure(event client.Event) {
	const shown = 3
	if _, _, member := wire.Member(event.ID); member {
		p.failures++
		if p.failures > shown {
			return
		}
	}
	p.line(fmt.Sprintf("  ✗ %s: %s", event.ID, causeOf(event.Text)))
}

func (p *progress) showReply(event client.Event) {
	switch event.Type {
	case skeptype.EventStep:
		if p.reply.Len() > 0 && !p.whole {
			p.line("(that reply was cut off, and starts again)")
		}
		p.reply.Reset()
		p.begun, p.whole = true, false
	case skeptype.EventReasoning:
		if p.status == "" && !p.midLine {
			p.setStatus("thinking…")
		}
	case skeptype.EventText:
		if !p.begun {
			return // The answer is printed whole at the end, and its tail alone would only confuse.
		}
		p.setStatus("")
		p.reply.WriteString(event.Text)
		fmt.Fprint(p.out, text.Printable(event.Text))
		p.midLine = !strings.HasSuffix(event.Text, "\n")
	default:
		p.setStatus("")
		p.whole = true
	}
}

// showTool leaves a swarm's calls to its bar, and shows a call that is retried after a crash once.
func (p *progress) showTool(event client.Event) {
	if _, _, member := wire.Member(event.ID); member && event.ID != p.subject || !wire.Within(event.ID, p.subject) {
		return
	}
	indent := ""
	if event.ID != p.subject {
		indent = "  "
	}
	if event.Type == skeptype.EventToolResult {
		if event.Status == skeptype.Failed {
			p.line(indent + "  " + event.Text)
		}
	} else if event.Call != p.lastCall[event.ID] {
		p.lastCall[event.ID] = event.Call
		p.line(fmt.Sprintf("%s● %s %s", indent, event.Tool, event.Text))
	}
}

const barWidth = 24

func bar(event client.Event) string {
	count := event.Progress
	ended := count.Summary.Completed + count.Summary.Failed + count.Summary.Aborted
	filled := barWidth
	if count.Total > 0 {
		filled = min(barWidth*ended/count.Total, barWidth)
	}
	said := fmt.Sprintf("  %s%s %d/%d  %s", strings.Repeat("█", filled), strings.Repeat("░", barWidth-filled), ended,
		count.Total, formatCounts(count.Summary))
	if count.Running > 0 {
		said += fmt.Sprintf(", %d running", count.Running)
	}
	return said + "  " + string(event.ID)
}

// printLine prints a line from outside the stream of events.
func (p *progress) printLine(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.line(line)
}

// withTerminal holds the events back while something else has the terminal.
func (p *progress) withTerminal(use func()) {
	p.mu.Lock()
	p.setStatus("")
	p.endLine()
	p.suspended = true
	p.mu.Unlock()

	use()

	p.mu.Lock()
	defer p.mu.Unlock()
	for _, event := range p.held {
		p.render(event)
	}
	p.suspended, p.held = false, nil
}

// line prints above the status line.
func (p *progress) line(line string) {
	status := p.status
	p.setStatus("")
	p.endLine()
	line = text.Printable(line)
	if p.errTerm {
		line = ansi.Truncate(line, 2*p.width()-2, "…")
	}
	fmt.Fprintln(p.err, line)
	p.setStatus(status)
}

func (p *progress) setStatus(status string) {
	if !p.errTerm || status == p.status {
		return
	}
	p.endLine()
	p.status = status
	fmt.Fprint(p.err, "\r"+ansi.EraseEntireLine+ansi.Truncate(status, p.width()-1, "…"))
}

func (p *progress) endLine() {
	if p.midLine {
		p.midLine = false
		fmt.Fprintln(p.out)
	}
}

// finish leaves the cursor at the start of an empty line.
func (p *progress) finish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.setStatus("")
	p.endLine()
}

// streamed is the last reply, as far as it was shown.
func (p *progress) streamed() string { return p.reply.String() }

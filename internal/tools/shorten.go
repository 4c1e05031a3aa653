package tools

import (
	"encoding/json"
	"fmt"
	"slices"
	"sort"

	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

// A report that is too long stays JSON: it loses its tool calls first, then the middles of its
// outputs, and names a file that has it whole.

type shortAgent struct {
	skeptype.Agent
	FullResult string `json:"full_result"`
}

type shortTask struct {
	skeptype.TaskOutput
	FullResult string `json:"full_result"`
}

type shortSwarm struct {
	skeptype.Swarm
	FullResult string        `json:"full_result"`
	Agents     []shortMember `json:"agents"`
}

// shortMember drops the figures, to leave 128 agents room for their answers.
type shortMember struct {
	Index        int             `json:"index"`
	Item         string          `json:"item"`
	AgentID      skeptype.ID     `json:"agent_id"`
	Status       skeptype.Status `json:"status"`
	Started      bool            `json:"started"`
	Resumed      bool            `json:"resumed"`
	Output       string          `json:"output"`
	Error        string          `json:"error,omitempty"`
	Data         json.RawMessage `json:"data,omitempty"`
	Branch       string          `json:"branch,omitempty"`
	Diffstat     string          `json:"diffstat,omitempty"`
	RefusedCalls int             `json:"refused_calls,omitempty"`
	FilesChanged []string        `json:"files_changed,omitempty"`
}

// MostShortened is how many of a swarm's agents a report that is too long keeps.
const MostShortened = 128

const (
	minLabelChars = 40
	charsPerFile  = 100
)

func (in *Invocation) agentResult(agent skeptype.Agent) (Result, error) {
	return shorten(in, agent, func(path string, room int) string {
		short := shortAgent{Agent: agent, FullResult: path}
		short.ToolCalls = []skeptype.CallSummary{}
		short.Output = text.ClipMiddle(agent.Output, room)
		short.FilesChanged = someFiles(agent.FilesChanged, room)
		short.Data = nil
		return text.JSON(short, "")
	})
}

func omissionNote(report skeptype.Swarm) string {
	return fmt.Sprintf(`Even full_result omits %d agents. "skep status %s --json" lists all.`, report.Omitted, report.SwarmID)
}

// swarmReport keeps all the fields, for a program.
func (in *Invocation) swarmReport(report skeptype.Swarm) (Result, error) {
	some := swarm.Shorten(report, MostShortened)
	some.Superseded = some.Superseded[:min(len(some.Superseded), MostShortened)]
	if report.Omitted > 0 {
		some.Warnings = append(slices.Clip(some.Warnings), omissionNote(report))
	}
	return shorten(in, report, func(path string, room int) string {
		short := shortSwarm{Swarm: some, FullResult: path}
		for _, member := range some.Agents {
			short.Agents = append(short.Agents, shortMember{
				Index: member.Index, AgentID: member.AgentID, Status: member.Status, Started: member.Started,
				Resumed: member.Resumed,
				Item:    text.Clip(member.Item, max(room/4, minLabelChars)),
				Error:   text.Clip(member.Error, max(room, minLabelChars)),
				Output:  text.ClipMiddle(member.Output, room), FilesChanged: someFiles(member.FilesChanged, room),
				Branch:   member.Branch,
				Diffstat: text.Clip(member.Diffstat, max(room, minLabelChars)), RefusedCalls: member.RefusedCalls,
			})
			if last := &short.Agents[len(short.Agents)-1]; member.Data != nil && len(member.Data) <= room {
				last.Data, last.Output = member.Data, ""
			}
		}
		return text.JSON(short, "")
	})
}

func (in *Invocation) taskResult(task skeptype.TaskOutput) (Result, error) {
	return shorten(in, task, func(path string, room int) string {
		short := shortTask{TaskOutput: task, FullResult: path}
		short.Stdout = text.ClipMiddle(task.Stdout, room)
		short.Stderr = text.ClipMiddle(task.Stderr, room)
		short.Truncated = true
		return text.JSON(short, "")
	})
}

func someFiles(files []string, room int) []string { return files[:min(len(files), room/charsPerFile)] }

// shorten returns a report whole if it fits. Otherwise it saves it, and renders it with the most room for each output
// that lets the result fit.
func shorten[T any](in *Invocation, whole T, render func(path string, room int) string) (Result, error) {
	if result := text.JSON(whole, ""); in.fits(result) {
		return Result{Text: result}, nil
	}
	path, err := in.saveWhole(text.JSON(whole, " "), ".json")
	tooMuch := sort.Search(in.room(), func(room int) bool { return !in.fits(render(path, room)) })
	return Result{Text: render(path, max(tooMuch-1, 0)), fitted: true}, err
}

type shortList struct {
	Tasks      []listedTask `json:"tasks"`
	FullResult string       `json:"full_result"`
}

type listedTask struct {
	TaskID skeptype.ID     `json:"task_id"`
	Name   string          `json:"name,omitempty"`
	Status skeptype.Status `json:"status"`
}

func (in *Invocation) tasksResult(tasks []skeptype.Task) (Result, error) {
	return shorten(in, tasks, func(path string, room int) string {
		short := shortList{FullResult: path}
		for _, task := range tasks {
			short.Tasks = append(short.Tasks, listedTask{
				TaskID: task.TaskID, Name: text.Head(task.Name, room), Status: task.Status,
			})
		}
		return text.JSON(short, "")
	})
}

type shortCrons struct {
	Crons      []listedCron `json:"crons"`
	FullResult string       `json:"full_result"`
}

type listedCron struct {
	ID     skeptype.CronID     `json:"id"`
	Status skeptype.CronStatus `json:"status"`
	Prompt string              `json:"prompt,omitempty"`
	RRule  string              `json:"rrule,omitempty"`
}

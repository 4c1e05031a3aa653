package tools

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/tools/nearmiss"
	"github.com/skep/skep/internal/wire/rule"
	"github.com/skep/skep/skeptype"
)

// claudeNames has, for skep's tools, Claude Code's name and then any older one. Hooks were written for those.
var claudeNames = map[string][]string{
	"bash": {"Bash"}, "read_file": {"Read"}, "write_file": {"Write"}, "edit_file": {"Edit", "MultiEdit"},
	"apply_patch": {"Edit", "MultiEdit", "Write"}, "glob": {"Glob"}, "grep": {"Grep"}, "fetch_url": {"WebFetch"},
	"todo": {"TodoWrite"}, "agent": {"Agent", "Task"}, "ask_user": {"AskUserQuestion"}, "skill": {"Skill"},
	"exit_plan_mode": {"ExitPlanMode"}, "task_output": {"TaskOutput", "BashOutput"}, "task_stop": {"TaskStop", "KillShell"},
	"cron_create": {"CronCreate"}, "cron_list": {"CronList"}, "cron_delete": {"CronDelete"},
}

// namesForHooks lists all that a matcher may call a tool.
func namesForHooks(tool string) []string { return append(slices.Clone(claudeNames[tool]), tool) }

// hookView is a call, or a part of one, as Claude Code would have made it.
type hookView struct {
	// names has its tool's name first, and then the others that a matcher may use.
	names []string
	input json.RawMessage
	// path is that of the file which it reads or changes.
	path string
	// isPart says that the view is not the whole call, so a hook cannot put another in its place.
	isPart bool
}

// hookViews shows a call that changes several files as one for each, since a hook looks at one file_path.
func (in *Invocation) hookViews() []hookView {
	call := skeptype.ToolCall{Name: in.Name, Arguments: in.Arguments}
	changes := ChangesOf(call)
	if len(changes) > 1 || in.Name == applyPatch.name {
		return in.viewsOfChanges(changes)
	}
	whole := hookView{names: namesForHooks(in.Name)}
	if strings.HasPrefix(in.Name, rule.MCPPrefix) {
		whole.input = json.RawMessage(cmp.Or(strings.TrimSpace(in.Arguments), "{}"))
		return []hookView{whole}
	}
	var arguments nearmiss.Arguments
	_ = arguments.Parse(string(RealArguments(call))) // The call has been decoded.
	set := func(name, value string) { arguments[name] = json.RawMessage(text.JSON(value, "")) }
	switch in.Name {
	case readFile.name, writeFile.name, editFile.name:
		whole.path = in.abs(stringIn(arguments, "path"))
		delete(arguments, "path")
		set("file_path", whole.path)
	case skillTool.name:
		_ = arguments.Move("name", "skill")
	}
	if in.Name == editFile.name && len(changes) == 1 { // It may have come as a list of one.
		delete(arguments, "edits")
		set("old_string", changes[0].Old)
		set("new_string", changes[0].New)
		arguments["replace_all"] = json.RawMessage(strconv.FormatBool(changes[0].IsEverywhere))
	}
	whole.input = arguments.JSON()
	views := []hookView{whole}
	if setup := stringIn(arguments, "setup"); in.Name == agentSwarm.name && setup != "" {
		input := json.RawMessage(text.JSON(map[string]string{"command": setup}, ""))
		views = append(views, hookView{names: namesForHooks(bash.name), input: input, isPart: true})
	}
	return views
}

func stringIn(arguments nearmiss.Arguments, name string) (value string) {
	_ = json.Unmarshal(arguments[name], &value)
	return value
}

// viewsOfChanges joins the changes to each file, so that a hook which looks at new_string sees all that is new.
func (in *Invocation) viewsOfChanges(changes []FileChange) (views []hookView) {
	for len(changes) > 0 {
		first, count := changes[0], 1
		olds, news := []string{first.Old}, []string{first.New}
		for ; count < len(changes) && !first.IsWhole && !changes[count].IsWhole && changes[count].Path == first.Path; count++ {
			olds, news = append(olds, changes[count].Old), append(news, changes[count].New)
		}
		changes = changes[count:]
		view := hookView{names: append(namesForHooks(editFile.name), in.Name), path: in.abs(first.Path), isPart: true}
		input := map[string]string{"old_string": strings.Join(olds, "\n"), "new_string": strings.Join(news, "\n")}
		if first.IsWhole {
			view.names, input = append(namesForHooks(writeFile.name), in.Name), map[string]string{"content": first.New}
		}
		input["file_path"] = view.path
		view.input = json.RawMessage(text.JSON(input, ""))
		views = append(views, view)
	}
	return views
}

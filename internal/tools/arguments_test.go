package tools

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/tools/nearmiss"
	"github.com/skep/skep/skeptype"
)

func callOf(line string) model.ToolCall {
	name, arguments, _ := strings.Cut(line, " ")
	return model.ToolCall{Name: name, Arguments: arguments}
}

func TestNearMissesAreTaken(t *testing.T) {
	const edited = `edit_file {"path":"f","edits":[{"old_string":"a","new_string":"b"}]}`
	for written, meant := range map[string]string{
		`Read {"file_path":"f","offset":"3","limit":2.0}`: `read_file {"path":"f","offset":3,"limit":2}`,
		`Read {"path":"f","line_offset":-5,"n_lines":5}`:  `read_file {"path":"f","offset":-5,"limit":5}`,
		`view {"filePath":"f","view_range":[3,5]}`:        `read_file {"path":"f","offset":3,"limit":3}`,
		`LS {}`: `read_file {"path":"."}`,
		`functions.read_file "{\"path\":404,\"limit\":null}"`:              `read_file {"path":"404"}`,
		`Write {"path":"f","contents":"{}","mode":"overwrite"}`:            `write_file {"path":"f","content":"{}"}`,
		`MultiEdit {"file_path":"f","edits":[{"old":"a","new":"b"}]}`:      edited,
		`Edit {"path":"f","edit":{"oldString":"a","new_str":"b"}}`:         edited,
		`edit_file {"path":"f","edits":"[{\"old\":\"a\",\"new\":\"b\"}]"}`: edited,

		`Grep {"pattern":"p","-i":true,"-n":true,"-C":2,"-A":"1","type":"go","output_mode":"content","head_limit":9}`: `grep {"pattern":"p","ignore_case":true,"context":2,"after":1,"type_glob":"*.go","limit":9}`,

		`Grep {"query":"p","output_mode":"files_with_matches"}`:                        `grep {"pattern":"p","files_only":true}`,
		`Bash {"cmd":"ls","timeout":"60000","background":"true"}`:                      `bash {"command":"ls","timeout":60000,"run_in_background":true}`,
		`shell {"command":["bash","-lc","ls | wc"],"workdir":"a"}`:                     `bash {"command":"ls | wc","cwd":"a"}`,
		`shell {"command":["rg","a b","$x"],"timeout_ms":500}`:                         `bash {"command":"rg 'a b' '$x'","timeout_ms":500}`,
		`TodoWrite {"todos":[{"content":"a","status":"completed","activeForm":"x"}]}`:  `todo {"todos":[{"title":"a","status":"done"}]}`,
		`update_plan {"plan":[{"step":"a","status":"In-Progress"}],"explanation":"x"}`: `todo {"todos":[{"title":"a","status":"in_progress"}]}`,
		`AgentSwarm {"prompt_template":"t","items":"[\"a\",2]"}`:                       `agent_swarm {"prompt_template":"t","items":["a","2"]}`,
		`Task {"prompt":"p","resume":"s.a1"}`:                                          `agent {"prompt":"p","resume_agent_id":"s.a1"}`,
		`WaitFor {"task_id":"s.t1","timeout":5}`:                                       `task_output {"task_id":"s.t1","block":true,"timeout":5000}`,
		`KillShell {"shell_id":"s.t1"}`:                                                `task_stop {"task_id":"s.t1"}`,
		`WebFetch {"url":"http://a","prompt":"p"}`:                                     `fetch_url {"url":"http://a"}`,
		`apply_patch *** Begin Patch`:                                                  `apply_patch {"input":"*** Begin Patch"}`,
		`bash {"command":"cd a && apply_patch <<'E'\n*** Begin Patch\nE\n"}`:           `apply_patch {"input":"*** Begin Patch","cwd":"a"}`,
		`bash {"command":"apply_patch <<E\n*** Begin Patch\nE\nls"}`:                   `bash {"command":"apply_patch <<E\n*** Begin Patch\nE\nls"}`,

		`AskUserQuestion {"questions":[{"question":"q","header":"h","options":[{"label":"a","description":"b"}]}]}`: `ask_user {"question":"q","options":["a: b"]}`,
	} {
		call, want := callOf(written), callOf(meant)
		assert.Equal(t, want.Name, Summary(call).Name, written)
		assert.JSONEq(t, want.Arguments, string(RealArguments(skeptype.ToolCall{Name: call.Name, Arguments: call.Arguments})), written)
	}
}

func TestEveryToolIsKnownInAnyCase(t *testing.T) {
	for _, each := range all {
		name := each.define().name
		assert.Equal(t, name, Summary(model.ToolCall{Name: strings.ToUpper(nearmiss.Fold(name))}).Name)
	}
}

func TestWhatWouldChangeTheMeaningIsRefusedWithTheRightForm(t *testing.T) {
	assertResults(t, map[string]string{
		`Write {"path":"a.go","content":"x","mode":"append"}`:       "^Error: write_file cannot append.*use edit_file",
		`read_file {"path":"a.go","file_path":"b.go"}`:              `^Error: .*the same argument.*give only "path"`,
		`read_file {"path":"a.go","limit":1.5}`:                     `^Error: the argument "limit" .*must be a whole number`,
		`read_file {"path":["a.go"]}`:                               `^Error: the argument "path" .*must be a string`,
		`grep {"pattern":"a","-v":true}`:                            `^Error: there is no argument "-v": the arguments are after, before, context, files_only`,
		`grep {"pattern":"a","type":"zig"}`:                         `^Error: .*give a glob, such as "\*.zig"`,
		`bash {"command":"true","tty":true}`:                        "^Error: a command has no terminal",
		`bash {"command":"true","env":{"A":"b"}}`:                   `^Error: there is no argument "env"`,
		`edit_file {"path":"a.go","old_string":"needle"}`:           `^Error: the argument "new_string" is missing`,
		`edit_file {"path":"a.go","edits":[{"old_string":"one"}]}`:  `^Error: the argument "new_string" is missing in edits\[0]`,
		`agent_swarm {"prompt_template":"{{item}}","items":"a, b"}`: `^Error: .*must be a list`,
		`CronCreate {"cron":"0 9 * * *","prompt":"p"}`:              "^Error: .*with an rrule such as",
		`todo {"todos":[{"title":"a","status":"cancelled"}]}`:       "^Error: .*pending, in_progress or done",
	})
}

func TestRulesAndPeopleSeeTheRealTool(t *testing.T) {
	r := newRig(t, untidyProject(t), skeptype.ModeManual)
	r.scope.Caller.Config.Permissions.Deny = []skeptype.Rule{"read_file(a.go)", "bash(rm *)"}
	assert.Contains(t, r.call(`Read {"file_path":"a.go"}`).Text, "the rule read_file(a.go) denies")
	assert.Contains(t, r.call(`shell {"cmd":["rm","x"]}`).Text, "the rule bash(rm *) denies")
	asked := r.call(`Bash {"cmd":"make a && b"}`).Approval
	assert.Equal(t, `bash {"command":"make a && b"}`, asked.Tool+" "+string(asked.Arguments))
	r.scope.Type = skeptype.TypeExplore
	assert.Contains(t, r.call(`Write {"file_path":"new","content":""}`).Text, `you have no tool "write_file"`)
}

func TestASmallTimeoutIsInSeconds(t *testing.T) {
	for arguments, want := range map[string]time.Duration{
		`"timeout":60`: time.Minute, `"timeout":999`: 999 * time.Second, `"timeout":1000`: time.Second,
		`"timeout":60000.0`: time.Minute, `"timeout_ms":60`: 60 * time.Millisecond, `"timeout_seconds":3600`: time.Hour,
	} {
		call, err := nearmiss.Translate(callOf(`bash {"command":"x",` + arguments + `}`))
		require.NoError(t, err)
		a, err := decodeArguments[bashArgs](bash.parameters, call.Arguments)
		require.NoError(t, err)
		assert.Equal(t, want, a.timeout(), arguments)
	}
}

package nearmiss

import "strings"

// tool has what one of skep's tools is called in Claude Code, Codex, Kimi Code and their like.
type tool struct {
	name      string
	others    string // with spaces between them
	arguments names
	// reshape deals with what differs in more than its name.
	reshape func(*translation) error
}

const (
	otherPaths   = "file_path file filename target_file absolute_path"
	otherFolders = "dir directory dir_path folder target_directory"
	otherTaskIDs = "id bash_id shell_id"
	otherCwds    = "workdir working_directory directory dir"
)

var editNames = names{
	"old_string": "old old_str old_text search", "new_string": "new new_str new_text replace", "replace_all": "",
}

var tools = []tool{
	{
		name: "read_file", others: "read view view_file open_file view_image ReadMediaFile ls list_dir list_directory",
		arguments: names{
			"path": otherPaths + " " + otherFolders, "offset": "line_offset start_line line", "end_line": "",
			"limit": "n_lines num_lines max_lines", "column": "column_offset", "view_range": "",
		},
		reshape: reshapeRead,
	},
	{
		name: "write_file", others: "write create_file write_to_file",
		arguments: names{"path": otherPaths, "content": "contents text file_text"}, reshape: reshapeWrite,
	},
	{
		name: "edit_file", others: "edit MultiEdit str_replace StrReplaceFile search_replace replace",
		arguments: names{"path": otherPaths, "edits": "edit replacements"}, reshape: reshapeEdit,
	},
	{
		name: "apply_patch", arguments: names{"input": "patch patch_text command cmd", "cwd": otherCwds},
		reshape: func(c *translation) error { c.takePatchFrom("input"); return nil },
	},
	{
		name: "glob", others: "find_files",
		arguments: names{"pattern": "glob glob_pattern", "path": otherFolders, "limit": "head_limit max_results"},
		reshape:   reshapeSearch,
	},
	{
		name: "grep", others: "grep_files grep_search search_file_content rg ripgrep",
		arguments: names{
			"pattern": "regex query", "path": otherPaths + " " + otherFolders, "glob": "include file_pattern",
			"limit": "head_limit max_results", "ignore_case": "-i i case_insensitive", "files_only": "-l", "count": "-c",
			"context": "-C C context_lines", "before": "-B B before_context", "after": "-A A after_context",
			"multiline": "-U", "-n": "n line_number line_numbers", "output_mode": "", "case_sensitive": "",
		},
		reshape: reshapeGrep,
	},
	{
		name: "bash", others: "shell shell_command exec_command execute_command run_command run_shell_command " +
			"run_terminal_cmd local_shell container.exec",
		arguments: names{
			"command": "cmd script", "cwd": otherCwds, "run_in_background": "background is_background",
			"unsandboxed": "dangerouslyDisableSandbox with_escalated_permissions", "timeout_ms": "",
			"timeout_seconds": "timeout_s timeout_sec timeout_secs",
		},
		reshape: reshapeBash,
	},
	{
		name: "fetch_url", others: "WebFetch fetch", arguments: names{"url": "uri"},
		// The page comes whole, so it holds whatever the prompt asks about.
		reshape: func(c *translation) error { c.drop("prompt"); return nil },
	},
	{
		name: "todo", others: "TodoWrite TodoList SetTodoList write_todos update_plan",
		arguments: names{"todos": "plan items"}, reshape: reshapeTodo,
	},
	{
		name: "agent", others: "task",
		arguments: names{"resume_agent_id": "resume agent_id", "subagent_type": "agent_type type"},
	},
	{name: "agent_swarm", others: "swarm", arguments: names{"prompt_template": "template", "output_schema": "schema"}},
	{name: "task_list", reshape: reshapeTaskList},
	{
		name: "task_output", others: "BashOutput WaitFor", arguments: names{"task_id": otherTaskIDs, "block": "wait"},
		reshape: reshapeTaskOutput,
	},
	{name: "task_stop", others: "KillShell KillBash", arguments: names{"task_id": otherTaskIDs}},
	{name: "cron_create", reshape: refuseCrontab},
	{name: "cron_list"},
	{name: "cron_delete", arguments: names{"id": "cron_id"}},
	{name: "ask_user", others: "AskUserQuestion request_user_input", reshape: reshapeQuestion},
	{name: "exit_plan_mode"},
	{name: "pipeline", arguments: names{"path": "file file_path"}},
	{name: "skill", arguments: names{"name": "skill skill_name command", "args": "arguments"}},
}

var toolsByName = func() map[string]tool {
	byName := map[string]tool{}
	for _, t := range tools {
		for _, name := range append(strings.Fields(t.others), t.name) {
			byName[Fold(name)] = t
		}
	}
	return byName
}()

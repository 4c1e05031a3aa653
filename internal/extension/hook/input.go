package hook

import (
	"encoding/json"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Input is what a hook reads on standard input.
type Input struct {
	Event          wire.HookEvent `json:"hook_event_name"`
	Session        skeptype.ID    `json:"session_id"`
	Cwd            string         `json:"cwd"`
	TranscriptPath string         `json:"transcript_path"`
	PermissionMode string         `json:"permission_mode"`
	// These two are for a subagent.
	Agent     skeptype.ID        `json:"agent_id,omitempty"`
	AgentType skeptype.AgentType `json:"agent_type,omitempty"`

	ToolName     string          `json:"tool_name,omitempty"`
	ToolInput    json.RawMessage `json:"tool_input,omitempty"`
	ToolUseID    string          `json:"tool_use_id,omitempty"`
	ToolResponse *ToolResponse   `json:"tool_response,omitempty"`

	Prompt string           `json:"prompt,omitempty"`
	Source wire.StartSource `json:"source,omitempty"`

	StopHookActive *bool   `json:"stop_hook_active,omitempty"`
	LastMessage    *string `json:"last_assistant_message,omitempty"`
}

// ToolResponse has the fields that scripts read of Claude Code's tools. Stdout is the result of any tool.
type ToolResponse struct {
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
	FilePath string `json:"filePath,omitempty"`
	Success  bool   `json:"success"`
}

// ModeNames has Claude Code's nearest name for each permission mode.
var ModeNames = map[skeptype.Mode]string{
	skeptype.ModePlan: "plan", skeptype.ModeManual: "default", skeptype.ModeAuto: "acceptEdits",
	skeptype.ModeYolo: "bypassPermissions",
}

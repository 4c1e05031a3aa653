package hook

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// Verdict is what some hooks have said. It has no way to allow anything.
type Verdict struct {
	// Block is why the call, the prompt or the stop may not go ahead.
	Block string `json:"block,omitempty"`
	// Ask is why a person must be asked.
	Ask string `json:"ask,omitempty"`
	// Context is for the model.
	Context      string          `json:"context,omitempty"`
	UpdatedInput json.RawMessage `json:"updated_input,omitempty"`
	// Notice is for the person.
	Notice string `json:"-"`
}

// With adds another hook's verdict.
func (v Verdict) With(other Verdict) Verdict {
	join := func(a, b string) string { return strings.TrimSpace(a + "\n" + b) }
	if v.UpdatedInput != nil && other.UpdatedInput != nil && string(v.UpdatedInput) != string(other.UpdatedInput) {
		other.Block = join(other.Block, "two hooks have changed the call in different ways")
	} else if other.UpdatedInput != nil {
		v.UpdatedInput = other.UpdatedInput
	}
	v.Block, v.Ask = join(v.Block, other.Block), join(v.Ask, other.Ask)
	v.Context, v.Notice = join(v.Context, other.Context), join(v.Notice, other.Notice)
	return v
}

// answer is what a hook may print.
type answer struct {
	Continue      *bool  `json:"continue"`
	StopReason    string `json:"stopReason"`
	SystemMessage string `json:"systemMessage"`
	Decision      string `json:"decision"`
	Reason        string `json:"reason"`
	Specific      struct {
		Decision     string           `json:"permissionDecision"`
		Reason       string           `json:"permissionDecisionReason"`
		UpdatedInput *json.RawMessage `json:"updatedInput"`
		Context      string           `json:"additionalContext"`
	} `json:"hookSpecificOutput"`
}

const (
	blockingCode = 2
	maxSaidChars = 10_000
	noReason     = "it gave no reason"
)

// Judge reads the answer of a hook that has exited. The error is that of a hook which has failed, and blocks nothing.
func (h Hook) Judge(code int, stdout, stderr string) (v Verdict, err error) {
	stdout, stderr = strings.TrimSpace(stdout), strings.TrimSpace(stderr)
	takesText := h.Event == wire.UserPromptSubmit || h.Event == wire.SessionStart
	var said answer
	switch {
	case code == blockingCode && h.Event != wire.SessionStart:
		v.Block = cmp.Or(stderr, stdout, noReason)
	case code != 0:
		return v, fmt.Errorf("it exited with code %d: %s", code, cmp.Or(text.OneLine(text.LastLines(stderr, 3), 300), noReason))
	case strings.HasPrefix(stdout, "{"):
		if err := json.Unmarshal([]byte(stdout), &said); err == nil {
			v = said.verdict(h.Event)
		} else if takesText {
			v.Context = stdout
		} else {
			return v, fmt.Errorf("its answer cannot be read: %w", err)
		}
	case takesText:
		v.Context = stdout
	}
	if h.IsAsync {
		return Verdict{Notice: v.Notice}, nil
	}
	v.Block, v.Context = text.ClipMiddle(v.Block, maxSaidChars), text.ClipMiddle(v.Context, maxSaidChars)
	return v, nil
}

func (a answer) verdict(event wire.HookEvent) Verdict {
	v := Verdict{Context: a.Specific.Context, Notice: text.OneLine(a.SystemMessage, 500)}
	reason := cmp.Or(a.Specific.Reason, a.Reason, noReason)
	isStop := event == wire.Stop || event == wire.SubagentStop
	switch decision := strings.ToLower(cmp.Or(a.Specific.Decision, a.Decision)); {
	case a.Continue != nil && !*a.Continue && isStop:
		v.Notice = cmp.Or(v.Notice, text.OneLine(a.StopReason, 500))
	case a.Continue != nil && !*a.Continue:
		v.Block = cmp.Or(a.StopReason, reason) + "\nIt asks that the work stop here."
	case decision == "block", decision == "deny":
		v.Block = reason
	case decision == "ask":
		v.Ask = text.OneLine(reason, 300)
	}
	if a.Specific.UpdatedInput != nil && event == wire.PreToolUse {
		v.UpdatedInput = *a.Specific.UpdatedInput
	}
	return v
}

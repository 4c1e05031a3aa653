package tools

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/tools/nearmiss"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

const (
	// maxCalls bounds the results that a checkpoint carries.
	maxCalls        = 64
	maxSummaryChars = 120
)

// Summary names a call's real tool, and has its arguments in one line.
func Summary(call model.ToolCall) skeptype.CallSummary {
	info := inspect(session.Scope{Type: skeptype.TypeLead}, call)
	translated, _ := nearmiss.Translate(call)
	return skeptype.CallSummary{Name: translated.Name, Summary: info.Summary}
}

// SummaryOf has a call's arguments in one line.
func SummaryOf(call skeptype.ToolCall) string {
	return Summary(model.ToolCall{Name: call.Name, Arguments: call.Arguments}).Summary
}

// RealArguments is a call's arguments under the tool's own names, however the model wrote them.
func RealArguments(call skeptype.ToolCall) []byte {
	translated, _ := nearmiss.Translate(model.ToolCall{Name: call.Name, Arguments: call.Arguments})
	found, err := find(session.Scope{Type: skeptype.TypeLead}, translated.Name)
	if err != nil {
		return []byte(call.Arguments)
	}
	conformed, err := found.define().parameters.conformObject("", translated.Arguments)
	if err != nil {
		return []byte(translated.Arguments)
	}
	return conformed
}

func inspect(scope session.Scope, call model.ToolCall) wire.CallInfo {
	decoded, err := decodeCall(scope, &call)
	info := wire.CallInfo{
		Tool: text.OneLine(call.Name, 64), Summary: text.OneLine(decoded.traits.summary, maxSummaryChars),
		Quick: decoded.traits.quick, ReadOnly: decoded.traits.readOnly,
	}
	if info.Quick && hasHooks(scope, call.Name, wire.PreToolUse, wire.PostToolUse) {
		info.Quick = false // A hook may take minutes.
	}
	if err != nil {
		info.Refusal = failure(err.Error()).Text
	}
	return info
}

// Inspect tells the workflow how to run a reply's calls, and which not to.
// before counts the conversation's earlier calls, and window is the model's.
func (Dispatcher) Inspect(scope session.Scope, reply model.Reply, before, window int) []wire.CallInfo {
	calls := reply.Calls()
	refusal := refusalOfReply(scope, reply.CutOff, calls)
	infos := make([]wire.CallInfo, len(calls))
	for position, call := range calls {
		info := inspect(scope, call)
		if position >= maxCalls {
			tooMany := fmt.Sprintf("not run, as a reply may make %d calls. Make it again.", maxCalls)
			info = wire.CallInfo{Tool: info.Tool, Refusal: failure(tooMany).Text}
		} else if refusal != "" {
			info.Refusal = failure(refusal).Text
		}
		info.Position, info.Number, info.Room = position, before+position+1, roomIn(window)
		infos[position] = info
	}
	return infos
}

// refusalOfReply says why none of a reply's calls may run. It is empty if they may.
func refusalOfReply(scope session.Scope, cutOff bool, calls []model.ToolCall) string {
	if cutOff {
		return "your reply was cut off by the output limit, so none of its calls ran. Do it in smaller pieces."
	}
	if len(calls) == 1 {
		return ""
	}
	for _, call := range calls {
		call, _ = nearmiss.Translate(call)
		if t, err := find(scope, call.Name); err == nil && t.define().alone {
			return call.Name + " must be the only call of its reply, so none of this reply's calls ran. " +
				"Make them one reply at a time."
		}
	}
	return ""
}

// Fingerprint is equal for replies that make the same calls, however they space or order the arguments.
func (Dispatcher) Fingerprint(reply model.Reply) wire.Hash {
	if reply.CutOff {
		return "cut off"
	}
	var parts []string
	for _, call := range reply.Calls() {
		var arguments map[string]json.RawMessage
		if json.Unmarshal([]byte(call.Arguments), &arguments) == nil {
			call.Arguments = text.JSON(arguments, "")
		}
		parts = append(parts, call.Name+call.Arguments)
	}
	slices.Sort(parts)
	return wire.HashOf(parts...)
}

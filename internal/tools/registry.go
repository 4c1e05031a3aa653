package tools

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/skep/skep/internal/model/chat"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/wire/rule"
)

// all is in the order that the model sees.
var all = []anyTool{readFile, writeFile, editFile, glob, grep, bash, fetchURL, todo, agent, agentSwarm, taskList, taskOutput, taskStop, cronCreate, cronList, cronDelete, askUser, exitPlanMode}

const (
	// maxCalls bounds the results that a checkpoint carries.
	maxCalls        = 64
	maxSummaryChars = 120
)

// Describe describes an agent's tools.
func Describe(setting Setting) (offered []chat.Tool) {
	for _, t := range all {
		if described, ok := t.head().offer(setting); ok {
			offered = append(offered, described)
		}
	}
	return offered
}

func find(agent Setting, name string) (anyTool, error) {
	if strings.HasPrefix(name, rule.MCPPrefix) && agent.Tools.Has(name) {
		return mcpTool{}, nil
	}
	var names []string
	for _, t := range all {
		if head := t.head(); agent.has(head) {
			if head.name == name {
				return t, nil
			}
			names = append(names, head.name)
		}
	}
	return nil, wire.Invalidf("you have no tool %q: your tools are %s", text.OneLine(name, 64), strings.Join(names, ", "))
}

// Summary is a call's arguments in one line.
func Summary(call chat.ToolCall) string { return describe(Setting{Type: wire.TypeLead}, call).Summary }

func describe(agent Setting, call chat.ToolCall) wire.CallInfo {
	var found callTraits
	t, err := find(agent, call.Name)
	if err == nil {
		found, err = t.inspect(call.Arguments)
	}
	planned := wire.CallInfo{Tool: text.OneLine(call.Name, 64), Summary: text.OneLine(found.summary, maxSummaryChars), Quick: found.quick, ReadOnly: found.readOnly}
	if err != nil {
		planned.Refusal = errorText(err)
	}
	return planned
}

// InspectCalls tells the loop how to run a reply's calls, and which not to. before counts the conversation's earlier calls.
func InspectCalls(agent Setting, reply chat.Reply, before int) []wire.CallInfo {
	refusal := refusalOfReply(agent, reply)
	calls := make([]wire.CallInfo, len(reply.Calls))
	for position, call := range reply.Calls {
		planned := describe(agent, call)
		if position >= maxCalls {
			planned = wire.CallInfo{Tool: planned.Tool, Refusal: fmt.Sprintf("Error: not run, as a reply may make %d calls. Make it again.", maxCalls)}
		} else if refusal != "" {
			planned.Refusal = refusal
		}
		planned.Position, planned.Number = position, before+position+1
		calls[position] = planned
	}
	return calls
}

func refusalOfReply(agent Setting, reply chat.Reply) string {
	if reply.CutOff {
		return "Error: your reply was cut off by the output limit, so none of its calls ran. Do it in smaller pieces."
	}
	for _, call := range reply.Calls {
		if t, err := find(agent, call.Name); err == nil && t.head().alone && len(reply.Calls) > 1 {
			return fmt.Sprintf("Error: %s must be the only call of its reply, so none of this reply's calls ran. Make them one reply at a time.", call.Name)
		}
	}
	return ""
}

// Fingerprint is equal for replies that make the same calls, however they space or order the arguments.
func Fingerprint(reply chat.Reply) wire.Hash {
	if reply.CutOff {
		return "cut off"
	}
	var parts []string
	for _, call := range reply.Calls {
		var arguments map[string]json.RawMessage
		if json.Unmarshal([]byte(call.Arguments), &arguments) == nil {
			call.Arguments = toJSON(arguments, "")
		}
		parts = append(parts, call.Name+call.Arguments)
	}
	slices.Sort(parts)
	return wire.HashOf(parts...)
}

package standin

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// responses is OpenAI's Responses, with nothing stored. An item's id says all that a store would know of it:
// the reply that it is from, whether that had reasoning, and a message's phase.
type responses struct{}

type responsesItem struct {
	Type, ID, Role, Phase, Name, Arguments string
	CallID                                 string `json:"call_id"`
	Encrypted                              string `json:"encrypted_content"`
	Content, Summary                       []responsesPart
	Output                                 json.RawMessage
}

type responsesPart struct {
	Type, Text string
	Image      string `json:"image_url"`
}

func (responses) key(header http.Header) string { return chat{}.key(header) }

func (p responses) read(r *Request) error {
	var body struct {
		Model, Instructions string
		Stream              bool
		Store               *bool
		Input               []responsesItem
		Reasoning           struct{ Effort string }
		Tier                string `json:"service_tier"`
		CacheKey            string `json:"prompt_cache_key"`
		Tools               []responsesTool
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	if body.Store == nil || *body.Store {
		return errors.New("store must be false, or the provider would keep the conversation")
	}
	r.Model, r.stream = body.Model, body.Stream
	r.Effort, r.Flex, r.CacheKey = body.Reasoning.Effort, body.Tier == "flex", body.CacheKey
	if err := p.readTools(r, "", body.Tools); err != nil {
		return err
	}
	if body.Instructions != "" {
		r.say(roleSystem, body.Instructions)
		r.addBlock(body.Instructions, false)
	}
	for i, item := range body.Input {
		if err := errors.Join(p.checkLinks(body.Input, i), p.readItem(r, item)); err != nil {
			return fmt.Errorf("input[%d]: %w", i, err)
		}
	}
	return p.checkAnswered(body.Input)
}

// responsesTool is a function, or a namespace of them. A script writes a dot between a namespace and a name.
type responsesTool struct {
	Tool
	Strict *bool
	Tools  []responsesTool
}

func (p responses) readTools(r *Request, namespace string, tools []responsesTool) error {
	for _, tool := range tools {
		tool.Name = namespace + tool.Name
		switch {
		case tool.Tools != nil:
			if err := p.readTools(r, tool.Name+".", tool.Tools); err != nil {
				return err
			}
		case tool.Strict == nil || *tool.Strict:
			return fmt.Errorf("tool %s needs strict: false, or its optional arguments become required", tool.Name)
		default:
			r.addTool(tool.Tool)
		}
	}
	return nil
}

// replyOf is the part of an item's id that all the items of one reply share.
func replyOf(id string) string {
	if parts := strings.Split(id, "_"); len(parts) > 1 {
		return parts[1]
	}
	return ""
}

func (responses) checkLinks(input []responsesItem, i int) error {
	item, reply := input[i], replyOf(input[i].ID)
	if item.Type == "reasoning" {
		if i+1 == len(input) || replyOf(input[i+1].ID) != reply {
			return fmt.Errorf("item '%s' of type 'reasoning' was provided without its required following item", item.ID)
		}
		return nil
	}
	if strings.HasSuffix(reply, "r") && (i == 0 || replyOf(input[i-1].ID) != reply) {
		return fmt.Errorf("item '%s' was provided without its required 'reasoning' item", item.ID)
	}
	if item.Role == roleAssistant && strings.HasPrefix(item.ID, "msg_") && (item.Phase == "" || !strings.HasSuffix(item.ID, item.Phase)) {
		return fmt.Errorf("message '%s' has lost its phase", item.ID)
	}
	return nil
}

func (p responses) readItem(r *Request, item responsesItem) error {
	switch item.Type {
	case "reasoning":
		if item.Encrypted == "" {
			return fmt.Errorf("item with id '%s' not found. Items are not persisted when `store` is set to false", item.ID)
		}
		if len(item.Summary) != 1 || item.Encrypted != r.sign(item.ID, item.Summary[0].Text) {
			return errors.New("invalid_encrypted_content: the encrypted content could not be verified")
		}
		r.Thoughts = append(r.Thoughts, item.Summary[0].Text)
		r.addBlock(item.Summary[0].Text, false)
		return nil
	case "function_call":
		r.say(roleAssistant, "")
		r.addBlock(item.CallID+item.Name+item.Arguments, false)
		return r.checkCall(item.CallID, item.Name, item.Arguments)
	case "function_call_output":
		parts := []responsesPart{{}}
		if json.Unmarshal(item.Output, &parts[0].Text) != nil {
			_ = json.Unmarshal(item.Output, &parts)
		}
		return p.readContent(r, roleTool, parts)
	case "message":
		return p.readContent(r, item.Role, item.Content)
	}
	return fmt.Errorf("unknown type of item %q", item.Type)
}

func (responses) readContent(r *Request, role string, parts []responsesPart) error {
	var texts []string
	for _, part := range parts {
		if (part.Type == "output_text") != (role == roleAssistant) {
			return fmt.Errorf("a part of type %q cannot be from the %s", part.Type, role)
		}
		if part.Type != "input_image" {
			texts = append(texts, part.Text)
			r.addBlock(role+part.Text, false)
		} else if err := r.addImage(part.Image); err != nil {
			return err
		}
	}
	r.say(role, strings.Join(texts, "\n\n"))
	if strings.TrimSpace(strings.Join(texts, "")) == "" {
		return errors.New("must not be empty")
	}
	return nil
}

func (responses) checkAnswered(input []responsesItem) error {
	var open, all []string
	for _, item := range input {
		switch {
		case item.Type == "function_call" && slices.Contains(all, item.CallID):
			return fmt.Errorf("duplicate call_id %s", item.CallID)
		case item.Type == "function_call":
			open, all = append(open, item.CallID), append(all, item.CallID)
		case item.Type == "function_call_output" && !slices.Contains(open, item.CallID):
			return fmt.Errorf("no tool call found for function call output with call_id %s", item.CallID)
		case item.Type == "function_call_output":
			open = slices.DeleteFunc(open, func(id string) bool { return id == item.CallID })
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("no tool output found for function call %s", open[0])
	}
	return nil
}

func itemID(kind string, r *Request, reply Reply, detail any) string {
	if reply.Reasoning != "" {
		return fmt.Sprintf("%s_%dr_%v", kind, r.serial, detail)
	}
	return fmt.Sprintf("%s_%d_%v", kind, r.serial, detail)
}

func itemEvent(stage string, item Args) Args {
	return Args{"type": "response.output_item." + stage, "item": item}
}

func (responses) opening(r *Request, reply Reply) []Args {
	events := []Args{{"type": "response.created", "response": Args{"status": "in_progress", "error": nil}}}
	for i, thought := range reply.thoughts() {
		id := itemID("rs", r, reply, i)
		encrypted := r.sign(id, thought)
		events = append(events,
			itemEvent("added", Args{"type": "reasoning", "id": id, "summary": []Args{}, "encrypted_content": encrypted[:8]}),
			Args{"type": "response.reasoning_summary_text.delta", "delta": thought},
			itemEvent("done", Args{
				"type": "reasoning", "id": id, "encrypted_content": encrypted,
				"summary": []Args{{"type": "summary_text", "text": thought}},
			}))
	}
	return events
}

func (responses) body(r *Request, reply Reply) (events []Args) {
	if reply.Text != "" {
		phase := "final_answer"
		if len(reply.Calls) > 0 {
			phase = "commentary"
		}
		id := itemID("msg", r, reply, phase)
		events = append(events, itemEvent("added", Args{"type": "message", "id": id, "content": []Args{}}))
		for _, piece := range reply.pieces() {
			events = append(events, Args{"type": "response.output_text.delta", "delta": piece})
		}
		events = append(events, itemEvent("done", Args{
			"type": "message", "id": id, "role": roleAssistant, "phase": phase,
			"content": []Args{{"type": "output_text", "text": reply.Text}},
		}))
	}
	for i, call := range reply.sentCalls() {
		item := func(arguments string) Args {
			made := Args{
				"type": "function_call", "id": itemID("fc", r, reply, i), "name": call.Name, "arguments": arguments,
				"call_id": fmt.Sprintf("rcall_%d_%d", r.serial, i),
			}
			if namespace, name, isWithin := strings.Cut(call.Name, "."); isWithin && slices.Contains(r.ToolNames(), call.Name) {
				made["namespace"], made["name"] = namespace, name
			}
			return made
		}
		events = append(events, itemEvent("added", item("")),
			Args{"type": "response.function_call_arguments.delta", "delta": call.Arguments})
		if !reply.OutOfTokens {
			events = append(events, itemEvent("done", item(call.Arguments)))
		}
	}
	return events
}

func (responses) idle() Args { return Args{"type": "response.in_progress"} }

func (responses) ending(r *Request, reply Reply) []Args {
	status, response := "completed", Args{"id": fmt.Sprint("resp_", r.serial), "service_tier": r.tier(), "usage": Args{
		"input_tokens": r.charge.Input, "output_tokens": r.charge.Output, "total_tokens": r.charge.Input + r.charge.Output,
		"input_tokens_details": Args{"cached_tokens": r.charge.Cached, "cache_write_tokens": r.charge.CacheWrite},
	}}
	if reason := reply.stopReason("", "", "max_output_tokens"); reason != "" {
		status, response["incomplete_details"] = "incomplete", Args{"reason": reason}
	}
	response["status"] = status
	return []Args{{"type": "response." + status, "response": response}}
}

func (responses) failure(reply Reply) Args {
	switch reply.InStream {
	case FlatError:
		return Args{"type": "error", "code": reply.Code, "message": reply.Problem}
	case FailedResponse:
		return Args{"type": "response.failed", "response": Args{"status": "failed", "error": reply.problem()}}
	}
	return Args{"type": "error", "error": reply.problem()}
}

package doctor

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/model/provider"
	"github.com/skep/skep/internal/sys/text"
)

// RoundTrip has a model call a tool, and answer its result. Unlike the check of Run, it needs no engine.
func RoundTrip(ctx context.Context, endpoint config.Endpoint) error {
	var models provider.Client
	request := model.Request{
		System: "You are checking a connection. Do exactly as you are asked.",
		History: model.Prompt(
			`Call the tool get_code with the name "doctor", then reply with the code that it returns.`),
		Tools: []model.Tool{{
			Name: "get_code", Description: "Look up a code by its name.",
			Parameters: json.RawMessage(
				`{"type":"object","properties":{"name":{"type":"string"}},"required":["name"]}`),
		}},
	}
	reply, err := models.Complete(ctx, endpoint, request, model.Observer{})
	if err != nil {
		return fmt.Errorf("%w. Check the address, the model's name and the key", err)
	}
	if len(reply.Calls()) == 0 {
		return errNoCall(reply.Text())
	}
	code := strings.ToLower(rand.Text()[:6])
	results := map[int]model.ToolResult{}
	for position := range reply.Calls() {
		results[position] = model.ToolResult{Position: position, Text: code}
	}
	request.History = append(request.History, model.Exchange{Message: reply.Message, Results: results})
	if _, err := models.Complete(ctx, endpoint, request, model.Observer{}); err != nil {
		return fmt.Errorf("the model called a tool, and then failed on its result: %w", err)
	}
	return nil
}

func errNoCall(said string) error {
	return fmt.Errorf("the model called no tool, and said %q: choose one that supports tool calls",
		text.OneLine(said, 100))
}

package compact

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/wire"
)

func TestACutRequestIsToldByItsCount(t *testing.T) {
	prose := func(tokens int) string { return strings.Repeat("a sentence of words ", tokens/5) }
	step := func(system, result string, lastInput int) model.Request {
		reply := callWithResult(0)
		reply.Results[0] = model.ToolResult{Text: result}
		return model.Request{System: system, History: append(model.Prompt("go"), reply), LastInput: lastInput}
	}
	var unknown config.Endpoint
	ollama := config.Endpoint{Facts: config.Facts{Server: config.Ollama, CutsAt: 8192}}
	openRouter := config.Endpoint{BaseURL: "https://openrouter.ai/api/v1"}
	for name, c := range map[string]struct {
		endpoint config.Endpoint
		request  model.Request
		counted  int
		isCut    bool
	}{
		"Ollama cut the start":            {ollama, step(prose(7000), "", 0), 8192, true},
		"Ollama dropped old messages":     {ollama, step(prose(7000), prose(1500), 7000), 7000, true},
		"a template left the tools out":   {ollama, step(prose(4000), "ok", 4500), 1500, false},
		"Ollama read it all":              {ollama, step(prose(6000), prose(1000), 6000), 6900, false},
		"another server read a third":     {unknown, step(prose(12_000), "", 0), 4096, true},
		"its count has stopped growing":   {unknown, step(prose(5000), prose(500), 4096), 4096, true},
		"text that makes very few tokens": {unknown, step(prose(3000), strings.Repeat("=", 80_000), 3000), 4000, false},
		"a gateway that cannot count":     {unknown, step(prose(9000), prose(500), 10), 10, false},
		"no count":                        {ollama, step(prose(9000), "", 0), 0, false},
		"a router picked another model":   {openRouter, step(prose(9000), prose(100), 9000), 7000, false},
	} {
		err := CheckWhole(c.request, model.Reply{Usage: wire.Usage{Input: c.counted}}, c.endpoint)
		assert.Equal(t, c.isCut, model.IsFailure(err, model.Overflow), name)
	}
}

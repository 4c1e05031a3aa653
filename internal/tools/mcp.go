package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"path/filepath"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skep/skep/internal/caller"
	"github.com/skep/skep/internal/extension/mcphub"
	"github.com/skep/skep/internal/model/chat"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// Site is the session's MCP servers. They run in its own directory, whichever an agent has.
func Site(dir string, by caller.Caller) mcphub.Workspace {
	return mcphub.Workspace{Servers: by.Config.MCP, Dir: dir, Env: by.CommandEnv(), Lookup: by.Env.Get}
}

// MCPTools describes the tools of MCP servers that an agent has.
func MCPTools(setting Setting, tools []mcphub.Tool) (offered []chat.Tool) {
	for _, t := range tools {
		if setting.Tools.Has(t.Name) && (t.ReadOnly || !ReadOnly(setting.Type)) && len(offered) < mcphub.MaxTools {
			offered = append(offered, t.Tool)
		}
	}
	return offered
}

// mcpTool is any tool of an MCP server. Which there are is known only once the servers have been asked.
type mcpTool struct{ definition }

func (mcpTool) inspect(arguments string) (callTraits, error) {
	var given map[string]json.RawMessage
	if json.Unmarshal([]byte(cmp.Or(strings.TrimSpace(arguments), "{}")), &given) != nil || given == nil {
		return callTraits{}, wire.Invalidf("the arguments are not a JSON object: %s", text.OneLine(arguments, 200))
	}
	return callTraits{summary: arguments}, nil
}

func errUnknownOutcome(cause string) error {
	return wire.Invalidf("%s, so its outcome is unknown: it may or may not have taken effect. Check before you call it again", cause)
}

func (mcpTool) invoke(ctx context.Context, in *Invocation, concluding bool) (Result, error) {
	record := in.store().Call(in.Agent, in.Key)
	switch earlier, begun, err := record.Read(); {
	case err != nil || earlier.Ended:
		return Result{Text: earlier.Result}, err
	case begun:
		return Result{}, errUnknownOutcome("the call was interrupted")
	case concluding:
		return Result{}, errInterrupted
	}
	t, err := in.Hub.Find(ctx, in.Site, in.Name)
	if err != nil {
		return Result{}, err
	}
	arguments := json.RawMessage(cmp.Or(strings.TrimSpace(in.Arguments), "{}"))
	if err := in.permit(in.guard().MCP(t.Name, t.ReadOnly), showing(toJSON(arguments, "  "))); err != nil {
		return Result{}, err
	}
	if t.Repeatable {
		return in.callServer(ctx, t, arguments)
	}
	if err := record.Write(store.Call{}); err != nil {
		return Result{}, err
	}
	result, err := in.callServer(ctx, t, arguments)
	if err == nil {
		_ = record.Write(store.Call{Ended: true, Result: in.Caller.Redact(result.Text)}) // without it, a retry says "unknown"
	}
	return result, err
}

func (in *Invocation) callServer(ctx context.Context, t mcphub.Tool, arguments json.RawMessage) (Result, error) {
	answered, err := t.Call(ctx, arguments)
	if t.Repeatable && errors.Is(err, mcphub.ErrCutOff) && !errors.Is(err, context.DeadlineExceeded) {
		answered, err = t.Call(ctx, arguments)
	}
	switch {
	case ctx.Err() != nil:
		return Result{}, context.Cause(ctx)
	case errors.Is(err, mcphub.ErrCutOff):
		return Result{}, errUnknownOutcome(err.Error())
	case err != nil:
		return Result{}, wire.Invalidf("%s", text.Clip(err.Error(), 2000))
	}
	var parts []string
	for i, content := range answered.Content {
		parts = append(parts, in.contentAsText(content, i))
	}
	if len(parts) == 0 && answered.StructuredContent != nil {
		parts = append(parts, toJSON(answered.StructuredContent, ""))
	}
	if answered.IsError {
		return Result{Text: "Error: " + strings.Join(parts, "\n")}, nil
	}
	return Result{Text: strings.Join(parts, "\n")}, nil
}

// contentAsText puts a part of a result as text. What is not text goes to a file.
func (in *Invocation) contentAsText(content mcp.Content, index int) string {
	save := func(kind string, data []byte) string {
		extensions, _ := mime.ExtensionsByType(kind)
		path := filepath.Join(in.Ledger.Home.Results(in.Agent), fmt.Sprint(in.Key, "-", index, append(extensions, ".bin")[0]))
		if err := disk.Write(path, data); err != nil {
			path = "no file: " + err.Error()
		}
		return fmt.Sprintf("[%s, %s, saved to %s]", text.OneLine(kind, 80), text.Plural(len(data), "byte"), path)
	}
	switch content := content.(type) {
	case *mcp.TextContent:
		return content.Text
	case *mcp.ImageContent:
		return save(content.MIMEType, content.Data)
	case *mcp.AudioContent:
		return save(content.MIMEType, content.Data)
	case *mcp.ResourceLink:
		return fmt.Sprintf("[a link: %s %s] %s", content.Name, content.URI, content.Description)
	case *mcp.EmbeddedResource:
		if resource := content.Resource; resource != nil && resource.Blob != nil {
			return save(resource.MIMEType, resource.Blob)
		} else if resource != nil {
			return fmt.Sprintf("[%s]\n%s", resource.URI, resource.Text)
		}
	}
	return toJSON(content, "")
}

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

	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/extension/mcphub"
	"github.com/skep/skep/internal/model/picture"
	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/snapshot"
)

// mcpTool is any tool of an MCP server. Which there are is known only once the servers have been asked.
type mcpTool struct{ definition }

func errUnknownOutcome(cause string) error {
	return wire.Invalidf(
		"%s, so its outcome is unknown: it may or may not have taken effect. Check before you call it again", cause)
}

func (mcpTool) decode(arguments string) (decodedCall, error) {
	raw := json.RawMessage(cmp.Or(strings.TrimSpace(arguments), "{}"))
	var members map[string]json.RawMessage
	if json.Unmarshal(raw, &members) != nil || members == nil {
		return decodedCall{}, wire.Invalidf("the arguments are not a JSON object: %s", text.OneLine(arguments, 200))
	}
	return tool[json.RawMessage]{
		traits: func(json.RawMessage) callTraits { return callTraits{summary: arguments} },
		needs:  mcpNeeds, run: runMCP, conclude: concludeMCP,
	}.bind(raw), nil
}

// mcpRecord keeps a call that is not safe to repeat from being made twice.
type mcpRecord struct {
	Ended   bool         `json:"ended,omitempty"`
	Result  string       `json:"result,omitempty"`
	Images  []wire.Image `json:"images,omitempty"`
	IsError *bool        `json:"is_error,omitempty"` // nil in the records of formats 1 and 2
}

// mcpRecordFile is written before the call is made.
func (in *Invocation) mcpRecordFile() store.File[mcpRecord] {
	return store.FileAt[mcpRecord](store.Work(in.Home, in.Agent).At("call-" + string(in.Key)))
}

func mcpNeeds(ctx context.Context, in *Invocation, arguments json.RawMessage) (need, error) {
	if begun, err := in.mcpRecordFile().Exists(); begun || err != nil {
		return need{}, err
	}
	t, err := in.Hub.Find(ctx, in.MCPWorkspace(), in.Name)
	needed := permissionTo(permission.CallMCP{Tool: t.Name, ReadOnly: t.ReadOnly}, text.JSON(arguments, "  "))
	if t.ReadOnly {
		return needed, err
	}
	return needed.changing(snapshot.Footprint{AnyFile: true, Lasting: []string{"what " + t.Name + " did outside the project"}}), err
}

func runMCP(ctx context.Context, in *Invocation, arguments json.RawMessage) (Result, error) {
	record := in.mcpRecordFile()
	if begun, err := record.Exists(); begun || err != nil {
		return concludeMCP(ctx, in, arguments)
	}
	t, err := in.Hub.Find(ctx, in.MCPWorkspace(), in.Name)
	if err != nil {
		return Result{}, err
	}
	if t.Repeatable {
		return in.callServer(ctx, t, arguments)
	}
	if err := record.Write(mcpRecord{}); err != nil {
		return Result{}, err
	}
	result, err := in.callServer(ctx, t, arguments)
	if err == nil {
		// If this write fails, a retry says that the outcome is unknown.
		_ = record.Write(mcpRecord{
			Ended: true, Result: in.Caller.Redact(result.Text), Images: result.Images, IsError: &result.IsError,
		})
	}
	return result, err
}

// concludeMCP reports what an earlier attempt is known to have done.
func concludeMCP(_ context.Context, in *Invocation, _ json.RawMessage) (Result, error) {
	switch earlier, begun, err := in.mcpRecordFile().Read(); {
	case err != nil || earlier.Ended:
		isError := conversation.IsError(earlier.IsError, earlier.Result)
		return Result{Text: earlier.Result, Images: earlier.Images, IsError: isError}, err
	case begun:
		return Result{}, errUnknownOutcome("the call was interrupted")
	}
	return Result{}, errInterrupted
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
	var images []wire.Image
	for i, content := range answered.Content {
		parts = append(parts, in.contentAsText(content, i))
		if data := bytesOf(content); picture.Is(data) {
			image, err := in.keepImage(data, len(images))
			if err != nil {
				parts[i] += fmt.Sprintf(" [It is not shown: %v.]", err)
				continue
			}
			images = append(images, image)
		}
	}
	if len(parts) == 0 && answered.StructuredContent != nil {
		parts = append(parts, text.JSON(answered.StructuredContent, ""))
	}
	if answered.IsError { // Messages takes only text in a failed result. The files have the images.
		return failure(strings.Join(parts, "\n")), nil
	}
	return Result{Text: strings.Join(parts, "\n"), Images: images}, nil
}

// bytesOf is the data of a part of a result that may be an image.
func bytesOf(content mcp.Content) []byte {
	switch content := content.(type) {
	case *mcp.ImageContent:
		return content.Data
	case *mcp.EmbeddedResource:
		if content.Resource != nil {
			return content.Resource.Blob
		}
	}
	return nil
}

// contentAsText puts a part of a result as text. What is not text goes to a file.
func (in *Invocation) contentAsText(content mcp.Content, index int) string {
	save := func(kind string, data []byte) string {
		extensions, _ := mime.ExtensionsByType(kind)
		path := filepath.Join(in.Home.Results(in.Agent), fmt.Sprint(in.Key, "-", index, append(extensions, ".bin")[0]))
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
	return text.JSON(content, "")
}

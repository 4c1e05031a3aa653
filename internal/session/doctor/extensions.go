package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/skep/skep/internal/extension/agenttype"
	"github.com/skep/skep/internal/extension/mcphub"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
)

// checkExtensions starts each MCP server, and reads each agent type, as a session in this directory would.
func checkExtensions(ctx context.Context, h home.Home, caller session.Caller, report reporter) {
	dir, _ := os.Getwd()
	var hub mcphub.Hub
	defer hub.Close()
	workspace := session.Scope{Session: session.Record{Dir: dir}, Caller: caller}.MCPWorkspace()
	total := 0
	go hub.Tools(ctx, workspace) // This starts all the servers at once.
	for _, name := range slices.Sorted(maps.Keys(workspace.Servers)) {
		listed, err := hub.ServerTools(ctx, workspace, name)
		total += len(listed)
		if err != nil {
			err = errors.New(caller.Redact(fmt.Sprintf("%s: %v", name, err)))
		} else if total > mcphub.MaxTools {
			err = fmt.Errorf("%s brings the tools to %d, and an agent is offered the first %d: "+
				"remove a server, or use agent types that list theirs", name, total, mcphub.MaxTools)
		}
		report("mcp", name+" has "+text.Plural(len(listed), "tool"), err)
	}
	catalog := agenttype.Load(h, dir)
	for _, broken := range catalog.Broken {
		report("agents", "", broken)
	}
	if len(catalog.Types) > 0 {
		report("agents", text.Plural(len(catalog.Types), "type")+" from files", nil)
	}
}

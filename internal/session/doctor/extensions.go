package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/skep/skep/internal/caller"
	"github.com/skep/skep/internal/extension/agenttype"
	"github.com/skep/skep/internal/extension/mcphub"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/tools"
)

// checkExtensions starts each MCP server, and reads each agent type, as a session in this directory would.
func checkExtensions(ctx context.Context, h home.Home, by caller.Caller, passes verdict) {
	dir, _ := os.Getwd()
	var hub mcphub.Hub
	defer hub.Close()
	site, total := tools.Site(dir, by), 0
	go hub.Tools(ctx, site) // so that they start side by side
	for _, name := range slices.Sorted(maps.Keys(site.Servers)) {
		listed, err := hub.ServerTools(ctx, site, name)
		total += len(listed)
		if err != nil {
			err = errors.New(by.Redact(fmt.Sprintf("%s: %v", name, err)))
		} else if total > mcphub.MaxTools {
			err = fmt.Errorf("%s brings the tools to %d, and an agent is offered the first %d: remove a server, or use agent types that list theirs", name, total, mcphub.MaxTools)
		}
		passes("mcp", name+" has "+text.Plural(len(listed), "tool"), err)
	}
	catalog := agenttype.Load(h, dir)
	for _, broken := range catalog.Broken {
		passes("agents", "", broken)
	}
	if len(catalog.Types) > 0 {
		passes("agents", text.Plural(len(catalog.Types), "type")+" from files", nil)
	}
}

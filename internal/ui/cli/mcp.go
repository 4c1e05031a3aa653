package cli

import (
	"context"

	mcpsdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/ui/mcp"
)

func (a *app) mcpCommand() *cobra.Command {
	var settings client.Settings
	command := &cobra.Command{
		Use: "mcp", Short: "Lend swarms, pipelines and crons to another agent, as an MCP server on standard input and output",
		Args:    cobra.NoArgs,
		Example: "  claude mcp add skep -- skep mcp --permission auto",
		RunE: withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			return mcp.Serve(ctx, c, settings, &mcpsdk.StdioTransport{})
		}),
	}
	addSettingsFlags(command, &settings)
	return command
}

package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/ui/acp"
)

func (a *app) acpCommand() *cobra.Command {
	var defaults client.Settings
	command := &cobra.Command{
		Use: "acp", Short: "Serve an editor, as an Agent Client Protocol agent on standard input and output",
		Long: "Serve an editor, as an Agent Client Protocol agent on standard input and output.\n\n" +
			"The flags are the settings of each new thread, whose directory the editor gives. Work goes on when the editor is closed.",
		Args: cobra.NoArgs,
		RunE: withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			acp.Serve(ctx, c, defaults, a.in, a.out)
			return nil
		}),
	}
	addSessionFlags(command, &defaults)
	return command
}

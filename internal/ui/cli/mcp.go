package cli

import (
	"context"
	"os"

	mcpsdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/engine/webui"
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
	command.AddCommand(a.mcpLoginCommand(), a.mcpLogoutCommand())
	return command
}

// loginState is what "skep mcp login" and "logout" print as JSON.
type loginState struct {
	Server   string `json:"server"`
	LoggedIn bool   `json:"logged_in"`
}

func (a *app) mcpLoginCommand() *cobra.Command {
	var (
		login  client.MCPLogin
		noOpen bool
	)
	command := &cobra.Command{
		Use: "login NAME", Short: "Log in to a remote MCP server with your browser, for all sessions", Args: cobra.ExactArgs(1),
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			login.Name, login.ClientSecret = args[0], os.Getenv("SKEP_MCP_CLIENT_SECRET")
			login.Show = func(address string) {
				a.notef("Log in at this address:\n%s", address)
				if !noOpen {
					_ = webui.Open(address) // The address has been shown.
				}
			}
			if err := c.LoginMCP(ctx, login); err != nil {
				return err
			}
			return a.printLogin(loginState{Server: login.Name, LoggedIn: true}, "You are logged in to %s.")
		}),
	}
	flags := command.Flags()
	flags.StringVarP(&login.Dir, "directory", "C", "", "also look for the server in the repository of `DIR`")
	flags.BoolVar(&noOpen, "no-open", false, "print the address, and start no browser")
	flags.StringVar(&login.ClientID, "client-id", "",
		"the `ID` of a client that you have registered; any secret goes in $SKEP_MCP_CLIENT_SECRET")
	flags.Var((*countFlag)(&login.Port), "port", "the port of this machine that the browser comes back to (default: any)")
	return command
}

func (a *app) mcpLogoutCommand() *cobra.Command {
	var dir string
	command := &cobra.Command{
		Use: "logout NAME", Short: "Delete the tokens of a remote MCP server", Args: cobra.ExactArgs(1),
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			wasLoggedIn, err := c.LogoutMCP(ctx, dir, args[0])
			if err != nil {
				return err
			} else if !wasLoggedIn {
				return a.printLogin(loginState{Server: args[0]}, "You were not logged in to %s.")
			}
			return a.printLogin(loginState{Server: args[0]}, "You are logged out of %s.")
		}),
	}
	command.Flags().StringVarP(&dir, "directory", "C", "", "also look for the server in the repository of `DIR`")
	return command
}

func (a *app) printLogin(state loginState, format string) error {
	if a.json {
		return printJSON(a.console, state)
	}
	a.printf(format, state.Server)
	return nil
}

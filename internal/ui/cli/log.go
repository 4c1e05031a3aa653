package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/wire"
)

const followEvery = 300 * time.Millisecond

func (a *app) logCommand() *cobra.Command {
	var follow bool
	command := &cobra.Command{
		Use: "log ID", Short: "Print the whole conversation of a session or an agent, or those of a swarm", Args: cobra.ExactArgs(1),
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			id := client.ID(args[0])
			if a.json && !follow {
				messages, err := c.Log(ctx, id)
				if err != nil {
					return err
				}
				return printJSON(a.console, messages)
			}
			printer := logPrinter{app: a, speaker: id, printed: map[client.ID]int{}}
			if !follow {
				return printer.catchUp(ctx, c, id)
			}
			return followUntilEnd(ctx, c, id, func() error { return printer.catchUp(ctx, c, id) })
		}),
	}
	command.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing until the work ends (with --json, as JSON Lines)")
	return command
}

// followUntilEnd calls catchUp while the work runs, and once more after.
func followUntilEnd(ctx context.Context, c *client.Client, id client.ID, catchUp func() error) error {
	ended := make(chan error, 1)
	go func() {
		_, err := c.Wait(ctx, client.Receipt{ID: id})
		ended <- err
	}()
	for {
		if err := catchUp(); err != nil {
			return err
		}
		select {
		case <-time.After(followEvery):
		case err := <-ended:
			if err != nil {
				return err
			}
			return catchUp()
		}
	}
}

type logPrinter struct {
	*app
	speaker client.ID
	printed map[client.ID]int
}

func (p *logPrinter) catchUp(ctx context.Context, c *client.Client, id client.ID) error {
	messages, err := c.Log(ctx, id)
	seen := map[client.ID]int{}
	for _, message := range messages {
		seen[message.ID]++
		if seen[message.ID] > p.printed[message.ID] {
			p.printed[message.ID]++
			p.print(message)
		}
	}
	return err
}

func (p *logPrinter) print(message client.Message) {
	if p.json {
		_ = printJSONLine(p.console, message)
		return
	}
	if message.ID != p.speaker {
		p.speaker = message.ID
		p.printf("── %s ──\n", message.ID)
	}
	switch message.Role {
	case wire.RoleUser:
		p.printf("%s\n", indented("> ", message.Content))
	case wire.RoleTool:
		p.printf("%s\n", indented("  │ ", message.Content))
	default:
		if strings.TrimSpace(message.Content) != "" {
			p.printf("%s\n", strings.TrimSpace(message.Content))
		}
		for _, call := range message.ToolCalls {
			p.printf("● %s %s", call.Name, call.Summary)
		}
	}
}

func indented(prefix, lines string) string {
	return prefix + strings.ReplaceAll(strings.TrimRight(lines, "\n"), "\n", "\n"+prefix)
}

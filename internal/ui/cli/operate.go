package cli

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/engine/archive"
	"github.com/skep/skep/internal/engine/webui"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/worker"
)

func (a *app) uiCommand() *cobra.Command {
	var noOpen bool
	command := &cobra.Command{
		Use: "ui [ID]", Short: "Open the Temporal UI, at a session, pipeline, swarm, agent, task or cron if one is named",
		Args: cobra.MaximumNArgs(1),
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			link, err := c.UI(ctx, client.ID(append(args, "")[0]))
			if err != nil {
				return err
			}
			if !noOpen && webui.Open(link) != nil {
				a.notef("No browser could be started. Open the link yourself:")
			}
			if a.json {
				return printJSON(a.console, struct {
					URL string `json:"url"`
				}{link})
			}
			a.printf("%s", link)
			return nil
		}),
	}
	command.Flags().BoolVar(&noOpen, "no-open", false, "print the link, and start no browser")
	return command
}

func (a *app) workerCommand() *cobra.Command {
	options := worker.PoolOptions{Ceiling: client.ModeAuto, Drain: 2 * time.Minute}
	command := &cobra.Command{
		Use: "worker --pool NAME", Short: "Run the agents of a pool, with this shell's model and key",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			ctx, stop := signal.NotifyContext(command.Context(), syscall.SIGTERM)
			context.AfterFunc(ctx, stop) // A second signal does not wait for the drain.
			options.Binary, err = os.Executable()
			if err != nil {
				return err
			}
			options.Log = a.err
			return worker.Join(ctx, options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Pool, "pool", "", "the pool's `NAME`")
	flags.StringVar((*string)(&options.Ceiling), "permission", string(options.Ceiling),
		"the freest `MODE` that agents get here, whatever their session's")
	flags.Var((*countFlag)(&options.MaxCalls), "max-calls", "how many model calls this worker makes at once (default 64)")
	flags.Var((*durationFlag)(&options.Drain), "drain", "how long SIGTERM waits for the calls and commands in hand")
	flags.StringVar(&options.Metrics, "metrics", "", "serve Prometheus metrics at `HOST:PORT`")
	_ = command.MarkFlagRequired("pool")
	return command
}

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use: "backup [FILE]", Short: "Copy the home into a tar file, even while the engine works",
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			h, err := home.Open("")
			if err != nil {
				return err
			}
			path, err := filepath.Abs(append(args, archive.Name(h, "backup"))[0])
			if err != nil {
				return err
			}
			warnings, err := engine.Backup(command.Context(), h, path)
			if err != nil {
				return err
			}
			a.warn(warnings)
			a.notef("The backup holds your keys. To restore it, unpack it into an empty folder, and make " +
				"that SKEP_HOME.")
			if a.json {
				return printJSON(a.console, struct {
					File     string   `json:"file"`
					Warnings []string `json:"warnings,omitempty"`
				}{path, warnings})
			}
			a.printf("%s", path)
			return nil
		},
	}
}

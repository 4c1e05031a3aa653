package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/ui/demo"
	"github.com/skep/skep/skeptype"
)

type demoResult struct {
	*client.Turn
	demo.Count
	Model string `json:"model"`
}

func (a *app) demoCommand() *cobra.Command {
	var dir string
	command := &cobra.Command{
		Use: "demo", Short: "Watch a swarm survive kill -9 and a failed agent, with no key", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			dir, err = filepath.Abs(dir)
			if err != nil {
				return err
			}
			return inScratchHome(command.Context(), func(ctx context.Context, scratch home.Home) error {
				return a.runDemo(ctx, scratch, dir)
			})
		},
	}
	command.Flags().StringVarP(&dir, "directory", "C", "", "have the demo's agents read the files of `DIR`")
	return command
}

func (a *app) runDemo(ctx context.Context, scratch home.Home, dir string) error {
	c, err := newClient(scratch.Dir)
	if err != nil {
		return err
	}
	defer c.Close()
	id := client.ID("demo")
	view := newProgress(a.console, id, false)
	standIn, err := demo.Start(ctx, scratch, dir, func(pid int) {
		view.printLine(fmt.Sprintf("  kill -9 %d: the engine is dead, half way through. Waiting starts another.", pid))
	})
	if err != nil {
		return err
	}
	a.notef("The model here is a scripted stand-in, not a real one. "+
		"The engine, the swarm and the tools are real.\nThey only read %s, and leave nothing behind.\n", dir)

	stopWatching := c.Subscribe(id, func(event client.Event) {
		view.show(event)
		if event.Type == skeptype.EventAgentEnded && event.Status == client.Failed {
			view.printLine(fmt.Sprintf(`    It keeps its conversation. The model will resume it, as you could days later with "skep resume %s".`, event.ID))
		}
	}).Close
	prompt := standIn.Prompt(dir, os.Environ())
	prompt.Session = id
	var ended client.Report
	receipt, err := c.Send(ctx, prompt)
	if err == nil {
		ended, err = c.Wait(ctx, receipt)
	}
	stopWatching()
	view.finish()
	count := standIn.Close()
	switch {
	case err != nil:
		return err
	case a.json:
		err = printJSON(a.console, demoResult{Turn: ended.Turn, Count: count, Model: "a scripted stand-in"})
	default:
		a.printf("\n%s%s\n", ended.Turn.Output, ended.Turn.Error)
		a.printf("The scripted stand-in counted %s around %s of the engine.", text.Plural(count.Calls, "model call"),
			text.Plural(count.Kills, "kill"))
		a.printf("  repeated because they were in flight: %d\n  repeated after they were answered:    %d",
			count.RepeatedInFlight, count.RepeatedAnswered)
	}
	if err != nil {
		return err
	}
	return resultOf(ended).exitCode()
}

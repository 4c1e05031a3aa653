package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func (a *app) trustCommand() *cobra.Command {
	var (
		dir string
		yes bool
	)
	command := &cobra.Command{
		Use: "trust", Short: "Show a repository's hooks and MCP servers, and let them run", Args: cobra.NoArgs,
		Long: "Show a repository's hooks and MCP servers, and let them run.\n\n" +
			"Each is recorded by its hash, with those of the repository's files that it names. " +
			"One that changes is skipped until you trust it again. With --json and no --yes, they are only listed.",
		RunE: withClient(func(ctx context.Context, c *client.Client, _ []string) error { return a.trust(ctx, c, dir, yes) }),
	}
	command.Flags().StringVarP(&dir, "directory", "C", "", "look at the repository of `DIR`")
	command.Flags().BoolVarP(&yes, "yes", "y", false, "trust all that is listed, without being asked")
	return command
}

func (a *app) trust(ctx context.Context, c *client.Client, dir string, yes bool) error {
	shown, err := c.ReviewTrust(dir)
	if err != nil {
		return err
	}
	a.warn(shown.Warnings)
	if !a.json {
		for _, isTrusted := range []bool{true, false} { // What needs an answer comes last, next to the question.
			for _, item := range shown.Items {
				if (item.Status == skeptype.Trusted) == isTrusted {
					a.printf("%s\n", describeTrustItem(item))
				}
			}
		}
		for _, name := range shown.Removed {
			a.printf("Removed or turned off since it was trusted: %s\n", name)
		}
	}
	hasNews := len(shown.Removed) > 0 ||
		slices.ContainsFunc(shown.Items, func(item skeptype.TrustItem) bool { return item.Status != skeptype.Trusted })
	switch {
	case !hasNews && len(shown.Items) == 0:
		a.notef("This repository has no hooks or MCP servers to trust.")
	case !hasNews:
		a.notef("All of these are trusted already.")
	case a.json && !yes:
	default:
		if err := a.grantTrust(ctx, c, shown, yes); err != nil {
			return err
		}
	}
	return a.printTrust(c, dir)
}

func (a *app) grantTrust(ctx context.Context, c *client.Client, shown skeptype.Trust, yes bool) error {
	if !yes {
		if err := a.confirmTrust(ctx); err != nil {
			return err
		}
	}
	if err := c.Trust(shown); err != nil {
		return err
	}
	a.notef(`They are trusted. "skep untrust" takes that back.`)
	return nil
}

func (a *app) confirmTrust(ctx context.Context) error {
	keyboard := a.keyboard()
	if keyboard == nil {
		return wire.Invalidf("there is nobody to ask, so nothing new is trusted: read the list, and then give --yes")
	}
	if a.confirm(ctx, keyboard, "Let these run, without asking, in every session here?") {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	a.notef("Nothing new is trusted.")
	return exitFailed
}

func (a *app) printTrust(c *client.Client, dir string) error {
	if !a.json {
		return nil
	}
	now, err := c.ReviewTrust(dir)
	if err != nil {
		return err
	}
	return printJSON(a.console, now)
}

// describeTrustItem shortens nothing, since the harm could be in what is left out.
func describeTrustItem(item skeptype.TrustItem) string {
	status, where := string(item.Status), "It runs in the session's sandbox."
	if item.Status == skeptype.TrustChanged {
		status = "skipped, since " + item.Reason
	}
	if item.Kind == skeptype.TrustServer {
		where = "It runs outside the sandbox, as you."
	}
	lines := []string{fmt.Sprintf("%s, in %s (%s)", item.Title, text.OneLine(item.File, 500), status)}
	for line := range strings.Lines(item.Definition) {
		lines = append(lines, "  │ "+strings.TrimSuffix(line, "\n"))
	}
	if len(item.Files) > 0 {
		where += " It is skipped once one of these files changes, so read them too: " + text.Some(item.Files, len(item.Files))
	}
	return strings.Join(append(lines, "  "+where), "\n")
}

func (a *app) untrustCommand() *cobra.Command {
	var dir string
	command := &cobra.Command{
		Use: "untrust", Short: "Have a repository's hooks and MCP servers skipped again", Args: cobra.NoArgs,
		RunE: withClient(func(_ context.Context, c *client.Client, _ []string) error {
			if err := c.Untrust(dir); err != nil {
				return err
			}
			a.notef("None of this repository's hooks and MCP servers is trusted now.")
			return a.printTrust(c, dir)
		}),
	}
	command.Flags().StringVarP(&dir, "directory", "C", "", "look at the repository of `DIR`")
	return command
}

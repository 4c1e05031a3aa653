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
)

// shownSessions is the limit on a terminal, unless another is asked for. A script gets all.
const shownSessions = 50

func (a *app) lsCommand() *cobra.Command {
	var (
		limit  int
		search string
	)
	command := &cobra.Command{
		Use: "ls", Short: "List the sessions, swarms and pipelines, newest first, and how each ended", Args: cobra.NoArgs,
	}
	command.RunE = withClient(func(ctx context.Context, c *client.Client, _ []string) error {
		isOwnLimit := a.outTerm && !a.json && !command.Flags().Changed("limit")
		if isOwnLimit {
			limit = shownSessions + 1 // One more tells whether there are others.
		} else if limit < 0 {
			return wire.Invalidf("--limit cannot be negative: give 0 for all")
		}
		sessions, err := c.ListWith(ctx, client.ListOptions{Limit: limit, Search: search})
		switch {
		case err != nil:
			return err
		case a.json:
			return printJSON(a.console, sessions)
		case len(sessions) == 0 && search != "":
			a.notef("No title, prompt or reply has %q.", search)
		case len(sessions) == 0:
			a.notef(`Nothing yet. "skep run PROMPT" starts a session.`)
		case isOwnLimit && len(sessions) > shownSessions:
			a.printSessions(sessions[:shownSessions])
			a.notef(`These are the newest %d. "skep ls --limit 0" lists all.`, shownSessions)
		default:
			a.printSessions(sessions)
		}
		return nil
	})
	command.Flags().IntVar(&limit, "limit", 0, "list only the newest `N` sessions, or all with 0 (default 50 on a terminal, or else all)")
	command.Flags().StringVar(&search, "search", "", "list only the sessions with `TEXT` in their title, prompts or replies")
	return command
}

func (a *app) printSessions(sessions []client.Session) {
	rows := [][]string{{"ID", "KIND", "STATUS", "OUTCOME", "CREATED", "TITLE", "DIRECTORY"}}
	var damage, unfinished []string
	for _, s := range sessions {
		id, kind := wire.Root(s.SessionID), "session"
		if slices.Contains(s.Pipelines, id) {
			kind = "pipeline"
		} else if id != s.SessionID {
			kind = "swarm"
		}
		created := ""
		if !s.CreatedAt.IsZero() {
			created = s.CreatedAt.Local().Format("2006-01-02 15:04")
		}
		state := string(s.Status)
		if s.Damage != "" {
			state, damage = "damaged", append(damage, s.Damage)
		}
		for _, left := range s.ToResume {
			if left == id && s.Remaining > 0 {
				left += " --all"
			}
			unfinished = append(unfinished, string(left))
		}
		rows = append(rows, []string{string(id), kind, state, outcomeOf(s), created, text.Clip(s.Title, 40), s.Cwd})
	}
	a.table(rows)
	a.warn(damage)
	if len(unfinished) > 0 {
		a.notef(`Unfinished, for "skep resume": %s`, text.Some(unfinished, 10))
	}
}

// outcomeOf says how an idle session ended.
func outcomeOf(s client.Session) string {
	if s.Outcome == "" {
		return "-"
	}
	id := wire.Root(s.SessionID)
	state := []string{string(s.Outcome)}
	if s.Remaining > 0 && s.Outcome == client.Completed {
		state[0] = "piloted"
	}
	if total := s.Summary.Completed + s.Summary.Failed + s.Summary.Aborted + s.Remaining; total > s.Summary.Completed {
		state = append(state, fmt.Sprintf("%d/%d", s.Summary.Completed, total))
	}
	if parts := slices.DeleteFunc(slices.Clone(s.ToResume), func(left client.ID) bool { return left == id }); len(parts) > 0 {
		state = append(state, fmt.Sprintf("(%d unfinished)", len(parts)))
	}
	return strings.Join(state, " ")
}

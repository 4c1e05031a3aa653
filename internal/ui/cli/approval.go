package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func (a *app) approvalsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "approvals [ID]", Short: "List the calls that wait for you, in all sessions or in one",
		Args: cobra.MaximumNArgs(1),
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			waiting, err := c.Approvals(ctx, client.ID(append(args, "")[0]))
			switch {
			case err != nil && len(waiting) == 0: // A damaged approval hides no other.
				return err
			case a.json:
				return cmp.Or(printJSON(a.console, waiting), err)
			case len(waiting) == 0:
				a.notef("Nothing is waiting.")
				return nil
			}
			for _, approval := range waiting {
				a.printf("%s\n", describeApproval(approval))
			}
			a.notef("To answer: skep approve ID [--always | --rule RULE [--save]] [ANSWER], or skep deny ID [REASON]")
			return err
		}),
	}
}

func approvalHeading(approval client.Approval) string {
	return fmt.Sprintf("%s  %s, in %s", approval.ApprovalID, approval.Tool, text.OneLine(approval.Cwd, 200))
}

func describeApproval(approval client.Approval) string {
	lines := []string{approvalHeading(approval), indented("  │ ", approval.Detail)}
	for i, option := range approval.Options {
		lines = append(lines, fmt.Sprintf("  %d. %s", i+1, text.OneLine(option, 200)))
	}
	if approval.Rule != "" {
		lines = append(lines, fmt.Sprintf("  Asked because %s. The rule '%s' would allow such commands.",
			text.OneLine(approval.Reason, 300), text.OneLine(string(approval.Rule), 300)))
	} else if approval.Kind == skeptype.AskCall && approval.Always == "" {
		lines = append(lines, "  Asked because "+text.OneLine(approval.Reason, 400)+".")
	} else if approval.Kind == skeptype.AskCall {
		lines = append(lines, fmt.Sprintf(`  Asked because %s. "Always" covers %s.`, text.OneLine(approval.Reason, 300),
			text.OneLine(approval.Always, 300)))
	}
	if !approval.LapsesAt.IsZero() {
		lines = append(lines, "  It lapses at "+approval.LapsesAt.Format(time.RFC3339)+".")
	}
	return strings.Join(lines, "\n")
}

type answered struct {
	ApprovalID client.ApprovalID `json:"approval_id"`
	Approved   bool              `json:"approved"`
}

func (a *app) printAnswered(answer answered, err error) error {
	switch {
	case err != nil:
		return err
	case a.json:
		return printJSON(a.console, answer)
	case answer.Approved:
		a.notef("Approved %s.", answer.ApprovalID)
	default:
		a.notef("Denied %s.", answer.ApprovalID)
	}
	return nil
}

func (a *app) approveCommand() *cobra.Command {
	var consent client.Consent
	command := &cobra.Command{
		Use: "approve ID [ANSWER]", Short: "Allow a call, approve a plan or answer a question",
		Args: cobra.MinimumNArgs(1),
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			id := client.ApprovalID(args[0])
			consent.Answer = strings.Join(args[1:], " ")
			a.warnOfUselessConsent(ctx, c, id, consent)
			return a.printAnswered(answered{ApprovalID: id, Approved: true}, c.Approve(ctx, id, consent))
		}),
	}
	command.Flags().BoolVar(&consent.Always, "always", false,
		"also allow the same command, or edits in the workspace, for the rest of the session")
	command.Flags().StringVar((*string)(&consent.Rule), "rule", "",
		"allow the calls that match a `RULE`, such as 'bash(npm test *)', for the rest of the session")
	command.Flags().BoolVar(&consent.Save, "save", false,
		"also save the rule of --rule, or the one that is offered, in config.toml for the session's directory")
	command.Flags().StringVar((*string)(&consent.Permission), "permission", "",
		"the `MODE` in which to carry out a plan (default manual)")
	return command
}

func (a *app) warnOfUselessConsent(
	ctx context.Context, c *client.Client, id client.ApprovalID, consent client.Consent,
) {
	waiting, _ := c.Approvals(ctx, wire.Asker(id))
	for _, approval := range waiting {
		if approval.ApprovalID == id && approval.Kind != skeptype.AskCall && consent.Always {
			a.notef("Warning: --always has no effect on a %s.", approval.Kind)
		}
		if approval.ApprovalID == id && approval.Kind == skeptype.AskPlan && consent.Answer != "" {
			a.notef("Warning: the model is not shown words that come with a plan's approval. " +
				"A prompt, or the reason of a denial, reaches it.")
		}
	}
}

func (a *app) denyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "deny ID [REASON]", Short: "Refuse a call; the model sees the reason", Args: cobra.MinimumNArgs(1),
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			id := client.ApprovalID(args[0])
			return a.printAnswered(answered{ApprovalID: id}, c.Deny(ctx, id, strings.Join(args[1:], " ")))
		}),
	}
}

func (a *app) permissionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "permission ID MODE", Short: "Set a session's mode, even while it works: plan, manual, auto or yolo",
		Args: cobra.ExactArgs(2),
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			id := client.ID(args[0])
			if err := c.SetPermission(ctx, id, client.Mode(args[1])); err != nil {
				return err
			}
			if a.json {
				return a.printID(ctx, c, id)
			}
			a.notef("%s is in permission mode %s.", wire.Root(id), args[1])
			return nil
		}),
	}
}

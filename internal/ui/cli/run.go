package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
)

type runOptions struct {
	workOptions
	prompt     client.Prompt
	images     []string
	schemaFile string
	latest     bool
}

func (a *app) runCommand() *cobra.Command {
	var o runOptions
	command := &cobra.Command{
		Use:   "run PROMPT [-]",
		Short: "Give a session one prompt, and print the answer",
		Long: "Give a session one prompt, and print the answer. " +
			"A - in place of the prompt, or after it, stands for standard input.\n\n" +
			"Ctrl-C stops the work, resumably. Closing the terminal does not.",
		Example: `  skep run "Why does TestLogin fail?"
  skep run --session fix --permission yolo "Fix it, and run the tests"
  git diff | skep run "Review this" -
  skep run -c --verify "go test ./..." "Now do the same for the parser"
  skep run --goal --verify "npm test" --budget 20 --permission auto --detach "Port the tests to Vitest"
  skep run --swarm "Review each package, then summarise"`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			for _, name := range []string{"verify", "schema"} { // A script's unset variable must not pass for a check.
				if flag := command.Flag(name); flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
					return wire.Invalidf("--%s is empty: give it a value, or leave it out", name)
				}
			}
			return a.run(command.Context(), o, args)
		},
	}
	flags := command.Flags()
	flags.StringVar((*string)(&o.prompt.Session), "session", "", "create or continue the session with this `ID`")
	flags.BoolVarP(&o.latest, "continue", "c", false, "continue this directory's latest session")
	flags.BoolVar(&o.prompt.Swarm, "swarm", false, "have the model favour a swarm for this prompt")
	flags.StringArrayVar(&o.images, "image", nil, "show the model an image `FILE`; may be repeated")
	flags.StringVar(&o.schemaFile, "schema", "", "a JSON Schema `FILE` that the answer must fit")
	flags.StringVar(&o.prompt.Verify, "verify", "", "a `COMMAND` that must pass after the answer")
	flags.Var((*durationFlag)(&o.prompt.Timeout), "timeout", "the working time that the prompt may take (default: no limit)")
	flags.BoolVar(&o.prompt.Goal, "goal", false,
		"go on, turn after turn, until --verify passes, or without it until the model says that the goal is met or blocked")
	o.addFlags(command, true)
	command.MarkFlagsMutuallyExclusive("continue", "session")
	command.MarkFlagsMutuallyExclusive("continue", "ephemeral")
	return command
}

func (a *app) run(ctx context.Context, o runOptions, words []string) error {
	prompt, err := a.readPrompt(o, words)
	if err != nil {
		return err
	}
	if o.schemaFile != "-" {
		if prompt.Note = a.noteUnreadInput(words, inputWait); prompt.Note == "" {
			defer a.noteUnreadInput(words, 0) // A slow program may have printed by then.
		}
	}
	prompt.Settings = a.settings(o.workOptions)
	prompt.Session = cmp.Or(prompt.Session, client.NewID())
	if o.latest {
		c, err := newClient("")
		if err != nil {
			return err
		}
		defer c.Close()
		if prompt.Session, err = latestSession(ctx, c, o.Dir); err != nil {
			return err
		}
	}
	return a.work(ctx, o.workOptions, prompt.Session, func(ctx context.Context, c *client.Client) (client.Receipt, error) {
		return c.Send(ctx, prompt)
	})
}

// readPrompt reads all that the command line names for the model.
func (a *app) readPrompt(o runOptions, words []string) (prompt client.Prompt, err error) {
	prompt = o.prompt
	if o.schemaFile == "-" && endsWithDash(words) {
		return prompt, wire.Invalidf("standard input cannot be both the prompt and the schema: put one in a file")
	}
	if prompt.Schema, err = a.readSchema(o.schemaFile); err != nil {
		return prompt, err
	}
	if prompt.Text, err = a.promptFrom(words); err != nil {
		return prompt, err
	}
	prompt.Images, err = readImages(o.images)
	return prompt, err
}

func readImages(paths []string) (images [][]byte, _ error) {
	for _, path := range paths {
		data, err := disk.ReadAtMost(path, config.MaxImageBytes+1)
		if err != nil {
			return nil, wire.Invalidf("--image: %w", err)
		}
		images = append(images, data)
	}
	return images, nil
}

func (a *app) resumeCommand() *cobra.Command {
	var (
		options workOptions
		request client.ResumeRequest
	)
	command := &cobra.Command{
		Use:   "resume ID [PROMPT]",
		Short: "Have an agent or a session go on, or a swarm or a pipeline rerun what did not complete",
		Example: `  skep resume port --all
  skep resume port --concurrency 4 --budget 20 --detach
  skep resume port --redo '.data.confidence == "low"' --model opus "Look again, and run the tests"`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			instruction, err := a.promptFrom(args[1:])
			if err != nil {
				return err
			}
			if note := a.noteUnreadInput(args[1:], inputWait); note != "" {
				instruction += "\n\n[" + note + "]"
			}
			request.ID, request.Instruction, request.Settings = client.ID(args[0]), instruction, a.settings(options)
			return a.work(command.Context(), options, request.ID,
				func(ctx context.Context, c *client.Client) (client.Receipt, error) {
					found, _ := c.WithMostAgents(0).Status(ctx, request.ID)
					receipt, err := c.Resume(ctx, request)
					if err == nil && found.Swarm != nil && receipt.ID == found.Swarm.SwarmID { // A stage's resume is its pipeline's.
						a.noteResumeOf(found.Swarm, request)
					}
					return receipt, err
				})
		},
	}
	flags := command.Flags()
	flags.Var((*durationFlag)(&request.Timeout), "timeout", "each agent's working time, or a session's (default: what it had)")
	flags.BoolVar(&request.Goal, "goal", false, "take up a session's latest goal, even if other prompts have come since")
	flags.BoolVar(&request.All, "all", false, "also run the items that a pilot left")
	flags.Var((*countFlag)(&request.Concurrency), "concurrency", "how many of a swarm's agents run at once; it can be changed while the swarm runs")
	flags.StringVar(&request.Redo, "redo", "", "also rerun the completed agents for which a jq `EXPRESSION` is true")
	flags.Var((*countFlag)(&request.MaxItems), "max-items", "raise the cap on the items of a pipeline's stages")
	options.addFlags(command, false)
	return command
}

// noteResumeOf says what a resume has done to a swarm, where that is not plain. before is the swarm as it was.
func (a *app) noteResumeOf(before *client.Swarm, request client.ResumeRequest) {
	switch {
	case !before.Status.Ended():
		a.notef("%s is running, and takes this up now. Any agent that has failed so far is tried again.", before.SwarmID)
	case before.Status == client.Completed && before.ResumeHint == "" && request.Redo == "" &&
		(!request.All || before.Remaining == 0):
		a.notef("Every agent has completed, so none is rerun. To give one more to do: skep resume AGENT PROMPT; "+
			"or several: skep resume %s --redo EXPRESSION PROMPT", before.SwarmID)
	}
}

func (a *app) waitCommand() *cobra.Command {
	var options workOptions
	command := &cobra.Command{
		Use:   "wait ID",
		Short: "Wait for work to end, and print what the command that started it would have",
		Long: "Wait for work to end, and print what the command that started it would have.\n\nCtrl-C stops the " +
			"work. To watch with no such risk, use \"skep log -f\".",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			id := client.ID(args[0])
			return a.work(command.Context(), options, id,
				func(context.Context, *client.Client) (client.Receipt, error) {
					return client.Receipt{ID: id}, nil
				})
		},
	}
	command.Flags().BoolVar(&options.events, "events", false, "print JSON Lines as things happen")
	return command
}

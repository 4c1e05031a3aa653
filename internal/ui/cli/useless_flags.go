package cli

import (
	"slices"

	"github.com/spf13/cobra"
)

// uselessFlag is a flag that is accepted, so that scripts keep working, and does nothing beside another.
type uselessFlag struct {
	flag, beside string
	why          string
}

var uselessFlags = []uselessFlag{
	{"json", "events", "the last event has the result"},
	{"session", "ephemeral", "a scratch home has no earlier session, and keeps none"},
	{"id", "ephemeral", "a scratch home has no earlier swarm, and keeps none"},
	{"model", "fix", "--fix checks only Temporal"},
	{"notify", "fix", "--fix checks only Temporal"},
}

// withoutResult has the commands that print no result, by their path.
var withoutResult = []string{"skep", "skep attach", "skep mcp", "skep worker", "skep engine run"}

// warnOfUselessFlags tells a person of each flag that they gave and that will do nothing.
func (a *app) warnOfUselessFlags(command *cobra.Command) {
	given := func(name string) bool {
		return command.Flags().Changed(name) && command.Flag(name).Value.String() != "false"
	}
	for _, useless := range uselessFlags {
		if given(useless.flag) && given(useless.beside) {
			a.notef("Warning: --%s has no effect with --%s: %s.", useless.flag, useless.beside, useless.why)
		}
	}
	for _, name := range []string{"timeout", "max-wait"} {
		if given(name) && command.Flag(name).Value.String() == "0" {
			a.notef("Warning: --%s 0 has no effect. It does not mean \"no limit\", nor \"at once\": "+
				"give a length, such as 1s or 30d.", name)
		}
	}
	isMistyped := meantCommand(command, command.Flags().Args(), a.outTerm) != ""
	if given("json") && slices.Contains(withoutResult, command.CommandPath()) && !isMistyped {
		a.notef("Warning: --json has no effect here, since this command prints no result.")
	}
	if given("worktree") && given("ephemeral") {
		a.notef(`Warning: with --ephemeral only the branches stay, for "git merge". ` +
			`The worktrees go, with the files in them that git ignores.`)
	}
}

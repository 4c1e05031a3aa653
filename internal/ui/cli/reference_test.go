package cli

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "write docs/cli.md anew")

const referenceHeading = `# Every command and flag

<!-- "make docs" writes this page from the help texts in internal/ui/cli. -->

This page has what ` + "`skep COMMAND --help`" + ` prints. [Commands](commands.md) explains what they have in common.
Every command also takes ` + "`--json`" + `, which prints its result as [JSON](json.md).
`

func TestTheReferenceIsThatOfTheCode(t *testing.T) {
	var contents, sections strings.Builder
	for _, command := range documented(newScreen().root()) {
		name := command.CommandPath()
		fmt.Fprintf(&contents, "| [`%s`](#%s) | %s |\n", name, strings.ReplaceAll(name, " ", "-"), cell(command.Short))
		sections.WriteString(referenceOf(command))
	}
	page := referenceHeading + "\n| Command | What it does |\n|---|---|\n" + contents.String() + sections.String()
	const path = "../../../docs/cli.md"
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(page), 0o644))
	}
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, page, string(written), `run "make docs"`)
}

// A flag's help is read alone, in any order, so it cannot lean on the one before it.
func TestEachHelpTextStandsAlone(t *testing.T) {
	for _, command := range documented(newScreen().root()) {
		command.LocalFlags().VisitAll(func(f *pflag.Flag) {
			assert.NotRegexp(t, `^(the same|likewise|its |this )|\bso (many|much)\b|as above`, f.Usage, "%s --%s", command.CommandPath(), f.Name)
		})
	}
}

func documented(command *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{command}
	for _, child := range command.Commands() {
		if !child.Hidden {
			all = append(all, documented(child)...)
		}
	}
	return all
}

var cell = strings.NewReplacer("|", `\|`, "*", `\*`, "<", "&lt;").Replace

func referenceOf(command *cobra.Command) string {
	section := fmt.Sprintf("\n## %s\n\n%s\n\n    %s\n", command.CommandPath(),
		cmp.Or(command.Long, command.Short+"."), command.UseLine())
	if command.Example != "" {
		section += "\nFor example:\n\n  " + strings.ReplaceAll(command.Example, "\n", "\n  ") + "\n"
	}
	rows := ""
	command.LocalNonPersistentFlags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			rows += rowOf(f)
		}
	})
	if rows != "" {
		section += "\n| Flag | Meaning |\n|---|---|\n" + rows
	}
	return section
}

func rowOf(f *pflag.Flag) string {
	value, usage := pflag.UnquoteUsage(f)
	name := strings.TrimSpace("--" + f.Name + " " + value)
	if f.Shorthand != "" {
		name = "-" + f.Shorthand + ", " + name
	}
	if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) {
		usage += " (default " + f.DefValue + ")"
	}
	return fmt.Sprintf("| `%s` | %s. |\n", name, cell(strings.ToUpper(usage[:1])+usage[1:]))
}

package cli

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/ui/bill"
	"github.com/skep/skep/skeptype"
)

func (a *app) modelsCommand() *cobra.Command {
	var refresh bool
	command := &cobra.Command{
		Use: "models [TEXT]", Short: "List the known models, with their windows and prices",
		Long: "List the known models, or those whose names have the text. Prices are for a million tokens.",
		Args: cobra.MaximumNArgs(1),
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			if refresh {
				if err := c.RefreshModels(ctx, client.Settings{}); err != nil {
					return err
				}
			}
			models, warning, err := c.Models(ctx, client.Settings{})
			if err != nil {
				return err
			}
			if warning != "" {
				a.warn([]string{warning})
			}
			return a.printModels(models, strings.Join(args, ""))
		}),
	}
	command.Flags().BoolVar(&refresh, "refresh", false, "first fetch the catalogue of models.dev")
	return command
}

// nearestName is the model's name, or the word of one, that is nearest to a text.
func nearestName(models []skeptype.Model, wanted string) string {
	var names []string
	for _, model := range models {
		bare := path.Base(model.Name)
		names = append(append(names, model.Name, bare), strings.Split(bare, "-")...)
	}
	return text.Nearest(wanted, names)
}

func (a *app) printModels(known []skeptype.Model, wanted string) error {
	models := slices.DeleteFunc(slices.Clone(known), func(model skeptype.Model) bool {
		return !strings.Contains(strings.ToLower(model.Name), strings.ToLower(wanted))
	})
	if a.json {
		return printJSON(a.console, models)
	}
	if len(models) == 0 {
		advice := `"skep models --refresh" fetches more.`
		if nearest := nearestName(known, wanted); nearest != "" {
			advice = "Did you mean " + text.OneLine(nearest, 200) + "?"
		}
		a.notef("No known model has that in its name. %s", advice)
		return nil
	}
	const unknown = "?"
	count := func(tokens int) string {
		if tokens == 0 {
			return unknown
		}
		return strconv.Itoa(tokens)
	}
	rows := [][]string{{"MODEL", "PROTOCOL", "WINDOW", "MAX OUTPUT", "VISION", "INPUT", "CACHED", "OUTPUT"}}
	for _, model := range models {
		vision, prices := unknown, bill.Rates(model.Price)
		if model.Vision != nil {
			vision = map[bool]string{true: "yes", false: "no"}[*model.Vision]
		}
		rows = append(rows, append([]string{
			text.OneLine(model.Name, 200), string(model.Protocol), count(model.ContextWindow),
			count(model.MaxOutputTokens), vision,
		}, prices...))
	}
	a.table(rows)
	return nil
}

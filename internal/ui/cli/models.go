package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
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
			wanted := strings.ToLower(strings.Join(args, ""))
			return a.printModels(slices.DeleteFunc(models, func(model skeptype.Model) bool {
				return !strings.Contains(strings.ToLower(model.Name), wanted)
			}))
		}),
	}
	command.Flags().BoolVar(&refresh, "refresh", false, "first fetch the catalogue of models.dev")
	return command
}

func (a *app) printModels(models []skeptype.Model) error {
	if a.json {
		return printJSON(a.console, models)
	}
	if len(models) == 0 {
		a.notef(`No known model has that in its name. "skep models --refresh" fetches more.`)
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
		vision, prices := unknown, []string{unknown, unknown, unknown}
		if model.Vision != nil {
			vision = map[bool]string{true: "yes", false: "no"}[*model.Vision]
		}
		if price := model.Price; price != nil {
			for i, rate := range []float64{price.Input, price.Cached, price.Output} {
				prices[i] = text.Money(rate, string(price.Currency))
			}
		}
		rows = append(rows, append([]string{
			text.OneLine(model.Name, 200), string(model.Protocol), count(model.ContextWindow),
			count(model.MaxOutputTokens), vision,
		}, prices...))
	}
	a.table(rows)
	return nil
}

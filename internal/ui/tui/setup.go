package tui

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"charm.land/huh/v2"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// SetUp asks for a model until one passes a real tool call, and then saves it in the home.
func SetUp(ctx context.Context, c *client.Client) error {
	h, err := home.Open("")
	if err != nil {
		return err
	}
	var choice config.Choice
	for trouble := "No model is set up yet."; ; {
		err := endpointForm(&choice, trouble).RunWithContext(ctx)
		if err == nil {
			fmt.Println("Asking it for its models…")
			err = modelForm(ctx, c, &choice)
		}
		if err != nil {
			return wire.Invalidf(`no model was set up: run "skep" again, or see "skep doctor" for the variables`)
		}
		fmt.Println("Checking it with one tool call…")
		err = c.CheckModel(ctx, client.Settings{Env: append(os.Environ(), choice.Env()...)})
		if err == nil {
			return choice.Save(h.Config())
		}
		trouble = "That did not work: " + text.OneLine(err.Error(), 300)
	}
}

func endpointForm(choice *config.Choice, trouble string) *huh.Form {
	var providers []huh.Option[string]
	for _, preset := range config.Presets() {
		providers = append(providers, huh.NewOption(preset.Provider, preset.Provider))
	}
	if choice.BaseURL == "" {
		choice.Provider = cmp.Or(choice.Provider, providers[0].Value)
	}
	providers = append(providers, huh.NewOption("another OpenAI-compatible endpoint", ""))
	return huh.NewForm(
		huh.NewGroup(huh.NewSelect[string]().Title("Provider").Description(trouble).Options(providers...).Value(
			&choice.Provider)),
		huh.NewGroup(huh.NewInput().Title("Address").Placeholder("http://127.0.0.1:8080/v1").Value(&choice.BaseURL)).
			WithHideFunc(func() bool { return choice.Provider != "" }),
		huh.NewGroup(huh.NewInput().Title("Key, if it needs one").Description(
			"Kept in skep's home, which only you can read.").EchoMode(huh.EchoModePassword).Value(&choice.Key)),
	)
}

// modelForm offers the endpoint's models, and takes any other name too.
func modelForm(ctx context.Context, c *client.Client, choice *config.Choice) error {
	usual := ""
	for _, preset := range config.Presets() {
		if preset.Provider == choice.Provider {
			usual = preset.Model
		}
	}
	offered, trouble := modelsAt(ctx, c, *choice)
	picked := ""
	if len(offered) > 0 {
		picked = offered[max(slices.IndexFunc(offered, func(o huh.Option[string]) bool { return o.Value == usual }), 0)].Value
	}
	err := huh.NewForm(
		huh.NewGroup(huh.NewSelect[string]().Title("Model").Description(trouble).Value(&picked).Height(12).
			Options(append(offered, huh.NewOption("another, by its name", ""))...)).WithHide(len(offered) == 0),
		huh.NewGroup(huh.NewInput().Title("The model's name").Description(trouble).Placeholder(usual).Value(&choice.Model)).
			WithHideFunc(func() bool { return picked != "" }),
	).RunWithContext(ctx)
	choice.Model = cmp.Or(picked, choice.Model)
	return err
}

// modelsAt asks an endpoint for its models. The second result says why the list may lack some.
func modelsAt(ctx context.Context, c *client.Client, at config.Choice) (offered []huh.Option[string], trouble string) {
	at.Model = "any" // An endpoint is chosen only together with a model.
	known, err := c.EndpointModels(ctx, client.Settings{Env: append(os.Environ(), at.Env()...)})
	if err != nil {
		trouble = text.OneLine(err.Error(), 300)
	}
	for _, each := range known {
		name := each.Name
		if at.Provider != "" {
			name = strings.TrimPrefix(name, at.Provider+"/")
		}
		label := text.OneLine(name, 100)
		if price := each.Price; price != nil {
			label += fmt.Sprintf("  (%s in, %s out, for a million tokens)", text.Money(price.Input, string(price.Currency)),
				text.Money(price.Output, string(price.Currency)))
		}
		if text.Printable(name) == name && !strings.Contains(name, "\n") { // It is saved as a line of a file.
			offered = append(offered, huh.NewOption(label, name))
		}
	}
	return offered, trouble
}

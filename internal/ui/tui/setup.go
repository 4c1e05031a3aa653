package tui

import (
	"cmp"
	"context"
	"fmt"
	"os"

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
		if err := setUpForm(&choice, trouble).RunWithContext(ctx); err != nil {
			return wire.Invalidf(`no model was set up: run "skep" again, or see "skep doctor" for the variables`)
		}
		fmt.Println("Checking it with one tool call…")
		err := c.CheckModel(ctx, client.Settings{Env: append(os.Environ(), choice.Env()...)})
		if err == nil {
			return choice.Save(h.Config())
		}
		trouble = "That did not work: " + text.OneLine(err.Error(), 300)
	}
}

func setUpForm(choice *config.Choice, trouble string) *huh.Form {
	var providers []huh.Option[string]
	defaults := map[string]string{}
	for _, preset := range config.Presets() {
		providers = append(providers, huh.NewOption(preset.Provider, preset.Provider))
		defaults[preset.Provider] = preset.Model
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
		huh.NewGroup(
			huh.NewInput().Title("Model").PlaceholderFunc(func() string {
				return defaults[choice.Provider]
			}, &choice.Provider).Value(&choice.Model),
			huh.NewInput().Title("Key, if it needs one").Description(
				"Kept in skep's home, which only you can read.").EchoMode(huh.EchoModePassword).Value(&choice.Key),
		),
	)
}

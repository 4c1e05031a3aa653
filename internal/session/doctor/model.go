package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model/catalogue"
	"github.com/skep/skep/internal/model/provider"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Trial runs one turn of a session in the engine, and leaves nothing behind.
type Trial func(ctx context.Context, prompt string, settings skeptype.Settings) (skeptype.Turn, []skeptype.Message, error)

const trialPrompt = `This is a check of your connection. Call the tool glob once, with the pattern "skep-doctor-*". ` +
	`Whatever it finds, then reply with OK.`

// checkModel has a real session call a tool, so the request has the size, the path and the network of real work.
func checkModel(ctx context.Context, h home.Home, settings config.Config, options Options, canRun bool, report reporter) {
	endpoint, err := settings.Endpoint(os.Environ(), options.Model)
	if !report("model", strings.TrimSuffix(endpoint.Name()+" at "+endpoint.Address()+". "+endpoint.Warning, ". "), err) {
		return
	}
	if !canRun { // No session can run, so the model is called from here.
		report("tools", "the model called a tool and answered its result", RoundTrip(ctx, endpoint))
		return
	}
	known, memory := session.Catalogue(h), provider.Memory(h.Models())
	known.Expire(endpoint)
	if err := memory.Forget(endpoint); err != nil {
		report("tools", "", err)
		return
	}
	turn, said, err := options.Trial(ctx, trialPrompt, skeptype.Settings{
		Model: options.Model, Permission: skeptype.ModeManual, Unattended: true, MaxWait: 10 * time.Second,
		BudgetTokens: 200_000,
	})
	if err == nil {
		err = judge(turn, said)
	}
	works := report("tools", fmt.Sprintf("the model called a tool and answered its result, in %v and %s",
		time.Duration(turn.DurationMS)*time.Millisecond, text.Plural(turn.TokensUsed, "token")), err)
	if works { // Otherwise the protocol may be what is wrong.
		report("protocol", describeProtocol(endpoint, memory), nil)
	}
	endpoint = known.Complete(endpoint)
	window, err := describeWindow(endpoint, known)
	report("window", window, err)
	if works {
		report("caching", describeCaching(turn.Usage), nil)
	}
	report("prices", describePrice(endpoint), nil)
}

func judge(turn skeptype.Turn, said []skeptype.Message) error {
	if turn.Status != skeptype.Completed {
		return errors.New(strings.TrimSuffix(turn.Error, `; "skep doctor" tests them`))
	}
	if !slices.ContainsFunc(said, func(message skeptype.Message) bool { return message.Role == skeptype.RoleTool }) {
		return errNoCall(turn.Output)
	}
	return nil
}

// describeProtocol adds what the endpoint's refusals have taught.
func describeProtocol(endpoint config.Endpoint, memory provider.Memory) string {
	learned := memory.Recall(endpoint)
	said := string(provider.ProtocolOf(endpoint, learned))
	for _, quirk := range learned {
		said += ", " + string(quirk)
	}
	return said
}

// describeWindow fails if the settings promise more than the endpoint itself says that it takes.
func describeWindow(endpoint config.Endpoint, known catalogue.Catalogue) (string, error) {
	said := fmt.Sprintf("%d tokens, by %s", endpoint.Window, endpoint.WindowFrom)
	if endpoint.WindowFrom == catalogue.Assumed {
		said += ": nothing knows this model" + known.DidYouMean(endpoint) + ", so set SKEP_CONTEXT_TOKENS"
	}
	if endpoint.MaxCalls > 0 {
		said += "; " + text.Plural(endpoint.MaxCalls, "call") + " at once"
	}
	unset := endpoint
	unset.Facts = config.Facts{}
	if own := known.Complete(unset); own.Server != "" && own.WindowFrom != catalogue.Assumed &&
		own.Window < endpoint.Window {
		return "", wire.Invalidf("%s, but %s has %d: remove that setting, or %s", said, own.Server, own.Window,
			own.WindowAdvice())
	}
	return said, nil
}

func describeCaching(usage skeptype.Usage) string {
	if usage.CachedTokens == 0 {
		return "none was reported, so each step may pay for the whole conversation"
	}
	return fmt.Sprintf("%d of the %d input tokens were read from the provider's cache", usage.CachedTokens,
		usage.InputTokens)
}

func describePrice(endpoint config.Endpoint) string {
	if endpoint.Price == nil {
		return fmt.Sprintf(`unknown: give [prices.%q] in config.toml, or try "skep models --refresh"`, endpoint.Name())
	}
	price := endpoint.Price.Report()
	unit := "a million tokens"
	if price.Currency == skeptype.USD {
		unit = "dollars " + unit
	}
	return fmt.Sprintf("%g input, %g cached, %g cache write, %g output (%s), by %s", price.Input, price.Cached,
		price.CacheWrite, price.Output, unit, endpoint.PriceFrom)
}

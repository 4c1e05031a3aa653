package session

import (
	"context"
	"fmt"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model/catalogue"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Catalogue is what a home knows of models.
func Catalogue(h home.Home) catalogue.Catalogue { return catalogue.Catalogue(h.Models()) }

// Endpoint is the model that an agent calls next, with all that is known of it. own is the agent's choice, if any.
func (s Scope) Endpoint(ctx context.Context, own string) (config.Endpoint, error) {
	endpoint, err := s.Caller.Endpoint(own, s.Policy.Model)
	if err != nil {
		return endpoint, err
	}
	if s.Policy.Effort != skeptype.EffortDefault {
		endpoint.Effort = s.Policy.Effort
	}
	endpoint.Flex = s.Policy.Tier == skeptype.TierFlex
	return Catalogue(s.Home).Ask(ctx, endpoint), nil
}

// CheckModel refuses a budget that the model of a policy cannot be held to. It returns what a person should be told of
// that model before work starts.
func (c Caller) CheckModel(h home.Home, policy wire.Policy) (warnings []string, _ error) {
	endpoint, err := c.Endpoint(policy.Model)
	if err != nil {
		return nil, err
	}
	known := Catalogue(h)
	if policy.Budget.BoundsMoney() && known.Complete(endpoint).Price == nil &&
		known.Ask(context.Background(), endpoint).Price == nil {
		return nil, fmt.Errorf("%w%s", errNoPrice(endpoint), known.DidYouMean(endpoint))
	}
	if endpoint.Warning != "" {
		warnings = append(warnings, endpoint.Warning)
	}
	if endpoint.HomeOf() != "" {
		if nearest := known.Suggest(endpoint); nearest != "" {
			warnings = append(warnings, fmt.Sprintf("%s is not in the catalogue, and %s is", endpoint.Name(), nearest))
		}
	}
	if price := endpoint.Price; price != nil && price.Input > 0 && price.Output == 0 {
		warnings = append(warnings, "your prices for "+endpoint.Name()+" have no output, so that counts as free")
	}
	if policy.Tier == skeptype.TierFlex && endpoint.Protocol == skeptype.ProtocolMessages {
		warnings = append(warnings, "the messages protocol has no flex tier, so --flex has no effect")
	}
	return warnings, nil
}

package session

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model/catalogue"
	"github.com/skep/skep/internal/model/provider"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/skeptype"
)

// ListModels reports on the models that are known at each provider, those of the shell's own endpoint first.
// That endpoint is asked for its list. If it does not answer, the warning says so.
func ListModels(ctx context.Context, h home.Home, env config.Env) (all []skeptype.Model, warning string, _ error) {
	settings, err := config.Load(h.Config())
	if err != nil {
		return nil, "", err
	}
	known, endpoints := Catalogue(h), settings.Endpoints(env)
	current, err := settings.Endpoint(env)
	isChosen := current.Model != ""
	if err != nil && !isChosen && current.BaseURL != "" { // A person may be listing its models in order to choose one.
		current, err = settings.Endpoint(env, "any")
	}
	hasCurrent := err == nil
	if err != nil && !errors.Is(err, config.ErrNoModel) {
		warning = err.Error()
	}
	if hasCurrent {
		if err := askForModels(ctx, known, current); err != nil {
			warning = err.Error()
		}
		endpoints = slices.DeleteFunc(endpoints, func(other config.Endpoint) bool {
			return other.Provider == current.Provider
		})
		endpoints = slices.Insert(endpoints, 0, current)
	}
	for i, endpoint := range endpoints {
		names := known.Names(endpoint)
		if i == 0 && hasCurrent && isChosen && !slices.Contains(names, current.Model) {
			names = slices.Insert(names, 0, current.Model)
		}
		all = append(all, reportModels(h, settings, known, endpoint, names)...)
	}
	return all, warning, nil
}

// ListOwnModels is ListModels for the shell's own endpoint alone. With an error, it may still know some.
func ListOwnModels(ctx context.Context, h home.Home, env config.Env) ([]skeptype.Model, error) {
	settings, err := config.Load(h.Config())
	if err != nil {
		return nil, err
	}
	endpoint, err := settings.Endpoint(env)
	if err != nil {
		return nil, err
	}
	known := Catalogue(h)
	err = askForModels(ctx, known, endpoint)
	return reportModels(h, settings, known, endpoint, known.Names(endpoint)), err
}

func askForModels(ctx context.Context, known catalogue.Catalogue, endpoint config.Endpoint) error {
	if err := known.AskNow(ctx, endpoint); err != nil {
		return fmt.Errorf("%s did not list its models: %s", endpoint.Address(), endpoint.Redact(err.Error()))
	}
	return nil
}

func reportModels(
	h home.Home, settings config.Config, known catalogue.Catalogue, endpoint config.Endpoint, names []string,
) (all []skeptype.Model) {
	for _, name := range names {
		endpoint.Model = name
		endpoint.Price = settings.PriceOf(endpoint)
		all = append(all, reportModel(h, known.Complete(endpoint)))
	}
	return all
}

func reportModel(h home.Home, endpoint config.Endpoint) skeptype.Model {
	report := skeptype.Model{
		Name: endpoint.Name(), Protocol: provider.ProtocolOf(endpoint, provider.Memory(h.Models()).Recall(endpoint)),
		MaxOutputTokens: endpoint.MaxOutput, Vision: endpoint.Vision,
	}
	if endpoint.WindowFrom != catalogue.Assumed {
		report.ContextWindow = endpoint.Window
	}
	if endpoint.Price != nil {
		report.Price = new(endpoint.Price.Report())
	}
	return report
}

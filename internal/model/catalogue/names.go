package catalogue

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/sys/text"
)

// Names lists the models that any source knows at an endpoint, in order.
func (c Catalogue) Names(endpoint config.Endpoint) (names []string) {
	for _, known := range c.sources(endpoint) {
		names = slices.AppendSeq(names, maps.Keys(known.models))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Suggest is the known name that is nearest to that of an unknown model. It is empty if the model is known at its
// endpoint, or if no name is near.
func (c Catalogue) Suggest(endpoint config.Endpoint) string {
	for _, known := range c.sources(endpoint) {
		if _, found := known.find(endpoint.Model); found {
			return ""
		}
	}
	var spellings []string
	names := map[string]string{} // by spelling
	consider := func(spelling, name string) {
		spellings = append(spellings, spelling)
		names[spelling] = cmp.Or(names[spelling], name)
	}
	for _, name := range c.Names(endpoint) {
		consider(name, config.Endpoint{Provider: endpoint.Provider, Model: name}.Name())
	}
	if home := endpoint.HomeOf(); table[home] == nil || endpoint.Provider == "" {
		if bare, hasPrefix := strings.CutPrefix(endpoint.Model, home+"/"); hasPrefix && table[home] != nil {
			return bare // With SKEP_BASE_URL, the provider's name would be sent as a part of the model's.
		}
		return names[text.Nearest(endpoint.Model, spellings)] // A gateway or a local server may have any maker's models.
	}
	for _, preset := range slices.Sorted(maps.Keys(table)) {
		for _, name := range slices.Sorted(maps.Keys(table[preset])) {
			consider(name, preset+"/"+name)
			consider(preset+"/"+name, preset+"/"+name)
		}
	}
	return names[text.Nearest(endpoint.Model, spellings)]
}

// DidYouMean is Suggest in words that end a message, or empty.
func (c Catalogue) DidYouMean(endpoint config.Endpoint) string {
	if nearest := c.Suggest(endpoint); nearest != "" {
		return " (did you mean " + nearest + "?)"
	}
	return ""
}

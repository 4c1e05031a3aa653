// Package catalogue knows models' windows, output limits, prices and vision. The settings come first. What they leave
// open is taken from the endpoint's own answers, then from the newer of models.dev and skep's table.
package catalogue

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/sys/disk"
)

// Catalogue is the folder of what has been fetched. All of that can be fetched again, so a damaged file is passed over.
type Catalogue string

// These are the sources of a fact, beside the settings.
const (
	fromEndpoint  config.Source = "the endpoint"
	fromModelsDev config.Source = "models.dev"
	// Assumed is the source of the window of a model that nothing knows.
	Assumed config.Source = "a guess"
)

var fromTable = config.Source("skep's table of " + tableDate.Format(time.DateOnly))

// models has facts by the model's name.
type models map[string]config.Facts

var dateSuffix = regexp.MustCompile(`-\d{4}-?\d\d-?\d\d$`)

func (m models) find(name string) (config.Facts, bool) {
	for _, each := range []string{name, name + ":latest", dateSuffix.ReplaceAllString(name, "")} {
		if facts, found := m[each]; found {
			return facts, true
		}
	}
	return config.Facts{}, false
}

// source is what one source knows of the models of one endpoint.
type source struct {
	name config.Source
	models
}

// sources lists those of an endpoint, the best first.
func (c Catalogue) sources(endpoint config.Endpoint) []source {
	asked := read[answers](c.answersFile(endpoint))
	if asked.Server.Server != "" {
		return []source{{fromEndpoint, asked.Models}} // A local model may have any name, and no price.
	}
	fetched := read[modelsDev](c.modelsDevFile())
	published := []source{{fromModelsDev, fetched.modelsOf(endpoint)}, {fromTable, table[presetOf(endpoint)]}}
	if fetched.Time.Before(tableDate) {
		slices.Reverse(published)
	}
	return append([]source{{fromEndpoint, asked.Models}}, published...)
}

func presetOf(endpoint config.Endpoint) string {
	if home := endpoint.HomeOf(); home != "" {
		return home
	}
	return endpoint.Provider
}

// Complete fills in what the settings leave open, from what is already known. It asks nobody.
func (c Catalogue) Complete(endpoint config.Endpoint) config.Endpoint {
	for _, known := range c.sources(endpoint) {
		facts, _ := known.find(endpoint.Model)
		endpoint.Facts = endpoint.Or(facts, known.name)
	}
	endpoint.Facts = endpoint.Or(read[answers](c.answersFile(endpoint)).Server, fromEndpoint)
	if endpoint.Server == "" { // A gateway that uses a maker's name for a model is taken to have the maker's prices.
		bare := endpoint.Model[strings.LastIndex(endpoint.Model, "/")+1:]
		for _, made := range table {
			facts, _ := made.find(bare)
			endpoint.Facts = endpoint.Or(facts, fromTable)
		}
	}
	endpoint.Facts = endpoint.Or(config.Facts{Window: config.DefaultWindow}, Assumed)
	return endpoint
}

// files spares each step the decoding of lists that have hundreds of models.
var files, _ = lru.New[string, cachedFile](64)

type cachedFile struct {
	info    os.FileInfo
	content any // of the type that the path is always read as
}

// read is the content of a file, which must not be changed. It is zero if there is none.
func read[T any](path string) (content T) {
	info, err := os.Stat(path)
	if err != nil {
		return content
	}
	if old, found := files.Get(path); found && os.SameFile(old.info, info) && old.info.ModTime().Equal(info.ModTime()) {
		return old.content.(T)
	}
	content, _, _ = disk.ReadJSON[T](path)
	files.Add(path, cachedFile{info, content})
	return content
}

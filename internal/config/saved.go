package config

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/skep/skep/internal/sys/disk"
)

// SavedFile holds the model that the set-up form was given, as variables. They apply to a shell that names none.
func SavedFile(config string) string { return filepath.Join(filepath.Dir(config), "model.env") }

func readSaved(config string) Env {
	content, _ := os.ReadFile(SavedFile(config))
	return strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' })
}

// Choice is a model, as the set-up form asks for it.
type Choice struct {
	Provider            string // empty for any other endpoint
	BaseURL, Model, Key string
}

// Presets lists the providers that need no address, each with its default model.
func Presets() (all []Choice) {
	for _, known := range presets {
		all = append(all, Choice{Provider: known.name, Model: known.model})
	}
	return all
}

// Env lists the variables that would select this model.
func (c Choice) Env() Env {
	model, key := strings.TrimSpace(c.Model), strings.TrimSpace(c.Key)
	if known, isPreset := findPreset(c.Provider); isPreset {
		return Env{varModel + "=" + c.Provider + "/" + model, cmp.Or(known.keyVariable, varKey) + "=" + key}
	}
	return Env{varBaseURL + "=" + strings.TrimSpace(c.BaseURL), varModel + "=" + model, varKey + "=" + key}
}

// Save keeps the choice beside a config file.
func (c Choice) Save(config string) error {
	return disk.Write(SavedFile(config), []byte(strings.Join(c.Env(), "\n")+"\n"))
}

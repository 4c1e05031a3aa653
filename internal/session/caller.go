package session

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

// Caller is the variables of the shell that last gave a session work, with this host's config. The variables hold
// the model's key, so they stay in an owner-only file on this host, and never enter history or the store.
type Caller struct {
	Config config.Config               `json:"-"`
	Env    config.Env                  `json:"env"`
	URLs   map[skeptype.Channel]string `json:"urls,omitempty"` // to notify, by their labels

	// MCP has the servers that the caller has given, such as an editor's. They may hold secrets too.
	MCP map[string]config.MCPServer `json:"mcp,omitempty"`
	// KeyVariables is as of the last save, so that keys stay secret while the config cannot be read.
	KeyVariables []string `json:"key_variables,omitempty"`
}

func callerFile(h home.Home, id skeptype.ID) string { return filepath.Join(h.Host(id), "caller.json") }

// LoadCaller reads the variables and the config afresh, so that each attempt picks up a new key or an edit.
func LoadCaller(h home.Home, id skeptype.ID) (Caller, error) {
	return LoadCallerFrom(h, callerFile(h, id))
}

// LoadCallerFrom is LoadCaller for a file that SaveAs wrote.
func LoadCallerFrom(h home.Home, path string) (Caller, error) {
	c, _, err := disk.ReadJSON[Caller](path)
	var configErr error
	c.Config, configErr = config.Load(h.Config())
	return c, errors.Join(configErr, err)
}

// Save makes these the variables of id's session.
func (c Caller) Save(h home.Home, id skeptype.ID) error { return c.SaveAs(callerFile(h, id)) }

// SaveAs keeps the variables for sessions to come.
func (c Caller) SaveAs(path string) error {
	c.KeyVariables = c.Config.KeyVariables()
	return disk.WriteJSON(path, c)
}

// WithEnv takes the variables of another shell. If that one names no model, the session keeps its own.
func (c Caller) WithEnv(env config.Env, model string) (Caller, error) {
	moved := Caller{Config: c.Config, Env: c.Config.KeepingModel(env, c.Env, model), URLs: c.URLs, MCP: c.MCP}
	_, err := moved.Endpoint(model)
	return moved, err
}

// Endpoint finds the first model that is chosen, or else the default.
func (c Caller) Endpoint(choices ...string) (config.Endpoint, error) {
	return c.Config.Endpoint(c.Env, choices...)
}

// CommandEnv is the environment of commands.
func (c Caller) CommandEnv() []string {
	env := c.Config.WithoutKeys(c.Env)
	if c.Env.Get(home.VarTemporal) != "external" {
		return env
	}
	// With the keys to the cluster or its store, an agent could approve itself.
	inBucket := strings.HasPrefix(c.Env.Get("SKEP_STORE"), "s3://")
	return slices.DeleteFunc(env, func(variable string) bool {
		return strings.HasPrefix(variable, "TEMPORAL_") || inBucket && strings.HasPrefix(variable, "AWS_")
	})
}

// Redact takes the models' keys and the channels' secrets out of a text.
func (c Caller) Redact(s string) string {
	secrets := append(c.Config.Keys(c.Env), c.channelSecrets()...)
	for _, name := range c.KeyVariables {
		secrets = append(secrets, c.Env.Get(name))
	}
	return text.Redact(s, secrets...)
}

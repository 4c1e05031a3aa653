package config

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/skep/skep/internal/sys/text"
)

// Env is a shell's variables, as NAME=value.
type Env []string

// Get is a variable's value, without the spaces and line ends that pasting leaves around it.
func (e Env) Get(name string) string {
	for _, variable := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// Zone is the shell's time zone.
func (e Env) Zone() *time.Location {
	name := strings.TrimPrefix(e.Get("TZ"), ":")
	if zone, err := time.LoadLocation(name); name != "" && err == nil {
		return zone
	}
	return time.Local
}

// ZoneName is the name of the shell's zone, or else the machine's. It may be one that does not load.
func (e Env) ZoneName() string {
	link, _ := os.Readlink("/etc/localtime")
	written, _ := os.ReadFile("/etc/timezone")
	name := cmp.Or(strings.TrimPrefix(strings.TrimPrefix(e.Get("TZ"), ":"), "/etc/localtime"), link,
		strings.TrimSpace(string(written)), "UTC")
	if _, inDatabase, isPath := strings.Cut(name, "zoneinfo/"); isPath {
		return inDatabase
	}
	return name
}

// VarNotifySecret signs what is sent to a URL that is no channel of the config.
const VarNotifySecret = "SKEP_NOTIFY_SECRET"

// KeyVariables names the variables that may hold a secret.
func (c Config) KeyVariables() []string {
	names := []string{varKey, VarNotifySecret}
	for _, channel := range c.Channels {
		names = append(names, channel.SecretVariable)
	}
	for _, known := range presets {
		names = append(names, known.keyVariable)
	}
	for _, provider := range c.Providers {
		names = append(names, provider.KeyVariable)
		names = append(names, provider.headerVariables()...)
	}
	return names
}

// Keys lists every model key and channel's secret in env.
func (c Config) Keys(env Env) []string {
	var keys []string
	for _, name := range c.KeyVariables() {
		if key := env.Get(name); key != "" {
			keys = append(keys, key)
		}
		if key := c.saved.Get(name); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

// WithoutKeys drops the variables that hold a model key, under whatever name.
func (c Config) WithoutKeys(env Env) Env {
	names, keys := c.KeyVariables(), c.Keys(env)
	return slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		return slices.Contains(names, name) || text.Redact(value, keys...) != value
	})
}

// WithModelOf gives env the model settings of another shell.
func (c Config) WithModelOf(env, other Env) Env {
	env = slices.Clone(env)
	for _, name := range append(c.KeyVariables(), modelVariables...) {
		if value := other.Get(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	for _, known := range presets { // A key must not meet the gateway of another shell.
		gateway := other.Get(known.addressVariable)
		if other.Get(known.keyVariable) != "" && gateway != env.Get(known.addressVariable) {
			env = append(env, known.addressVariable+"="+gateway)
		}
	}
	return env
}

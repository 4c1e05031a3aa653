package config

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Endpoint is a model, and how to reach it. What the settings leave open is zero, until the catalogue fills it in.
type Endpoint struct {
	Provider    string // empty for SKEP_BASE_URL
	BaseURL     string
	Key         string
	KeyVariable string // where the key came from, for messages
	Model       string
	Network     Network
	Headers     map[string]string
	ExtraBody   json.RawMessage // an object, or nil

	Protocol      skeptype.Protocol
	ProtocolIsSet bool // The settings name the protocol, so skep tries no other.

	Facts
	// OutputCap is the max_output_tokens of the settings. Zero leaves it to the provider.
	OutputCap    int
	StallTimeout time.Duration // the longest silence before a call is given up

	// The session chooses these two.
	Effort skeptype.Effort // empty for the provider's default
	Flex   bool

	// Warning tells of a setting that is not used as a person might expect.
	Warning string
}

// Facts is what is known of a model and its server. A zero field is not known.
type Facts struct {
	Window    int    `json:"window,omitempty"`  // the most tokens of a request
	CutsAt    int    `json:"cuts_at,omitempty"` // the tokens beyond which the server drops a part, and says nothing
	MaxOutput int    `json:"max_output,omitempty"`
	Vision    *bool  `json:"vision,omitempty"`
	Price     *Price `json:"price,omitempty"`
	MaxCalls  int    `json:"max_calls,omitempty"` // at once, for all the models at the address
	Server    Server `json:"server,omitempty"`

	WindowFrom Source `json:"-"`
	PriceFrom  Source `json:"-"`
	VisionFrom Source `json:"-"`
}

// Server names a local server that has been recognised.
type Server string

// These are the local servers that skep can ask about themselves.
const (
	LlamaServer Server = "llama-server"
	Ollama      Server = "Ollama"
)

// Source says where a fact came from, in words for a person.
type Source string

// FromSettings is the source that overrides all others.
const FromSettings Source = "your settings"

// Or fills in what the facts lack from those of another source.
func (f Facts) Or(other Facts, source Source) Facts {
	if f.Window == 0 && other.Window > 0 {
		f.Window, f.WindowFrom = other.Window, source
	}
	if f.Price == nil && other.Price != nil {
		f.Price, f.PriceFrom = other.Price, source
	}
	if f.Vision == nil && other.Vision != nil {
		f.Vision, f.VisionFrom = other.Vision, source
	}
	f.CutsAt = cmp.Or(f.CutsAt, other.CutsAt)
	f.MaxOutput = cmp.Or(f.MaxOutput, other.MaxOutput)
	f.MaxCalls = cmp.Or(f.MaxCalls, other.MaxCalls)
	f.Server = cmp.Or(f.Server, other.Server)
	return f
}

// Name is the model as a person would ask for it.
func (e Endpoint) Name() string {
	if e.Provider == "" {
		return e.Model
	}
	return e.Provider + "/" + e.Model
}

// Hash identifies the endpoint without showing its address, which may hold a password.
func (e Endpoint) Hash() wire.Hash { return wire.HashOf(e.BaseURL) }

// Address is the base URL, fit to be shown.
func (e Endpoint) Address() string {
	address, err := url.Parse(e.BaseURL)
	if err != nil {
		return "the endpoint"
	}
	return e.Redact(address.Redacted())
}

// URL is the address of a path below the base URL, whose query it keeps.
func (e Endpoint) URL(path string) string {
	address, err := url.Parse(e.BaseURL)
	if err != nil {
		return e.BaseURL
	}
	return address.JoinPath(path).String()
}

// Do sends a request to the endpoint, over the session's network and with the provider's own headers.
// It follows no redirect to another host, which would get the key.
func (e Endpoint) Do(request *http.Request) (*http.Response, error) {
	request.Header.Set("User-Agent", "skep")
	request.Header.Set("Content-Type", "application/json")
	for name, value := range e.Headers {
		if own := request.Header.Get(name); own != "" && strings.EqualFold(name, "anthropic-beta") {
			value = own + "," + value // It is a list, and the body depends on what skep put in it.
		}
		request.Header.Set(name, value)
	}
	client := http.Client{Transport: e.Network, CheckRedirect: func(next *http.Request, before []*http.Request) error {
		if next.URL.Hostname() != request.URL.Hostname() || len(before) >= 10 {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	return client.Do(request)
}

// HomeOf names the preset whose own host the endpoint is on. It is empty for any other host.
func (e Endpoint) HomeOf() string {
	address, err := url.Parse(e.BaseURL)
	if err != nil {
		return ""
	}
	for _, known := range presets {
		if slices.ContainsFunc(known.addresses, func(own string) bool {
			return strings.Split(own, "/")[2] == address.Host
		}) {
			return known.name
		}
	}
	return ""
}

// Redact takes the key out of a text, and the values of the headers and of the query, which may be keys too.
func (e Endpoint) Redact(s string) string {
	for _, value := range e.Headers {
		s = text.Redact(s, value)
	}
	_, query, _ := strings.Cut(e.BaseURL, "?")
	for pair := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(pair, "="); name != "api-version" {
			s = text.Redact(s, value)
		}
	}
	return text.Redact(s, e.Key)
}

// KeyAdvice says what to check when the endpoint refuses its caller.
func (e Endpoint) KeyAdvice() string {
	own, isPreset := findPreset(e.Provider)
	switch {
	case e.Key != "":
		return "the address, the model's name and " + e.KeyVariable
	case e.KeyVariable != "":
		return "the address and the model's name. No key was sent, since " + e.KeyVariable + " is not set"
	case isPreset && own.keyVariable != "":
		return "the address and the model's name. No key was sent: " + own.keyVariable + " goes to another address than " +
			own.addresses[0] + " only if providers." + e.Provider + ".api_key_env names it"
	}
	return "the address and the model's name"
}

// WindowAdvice says how to get a larger window.
func (e Endpoint) WindowAdvice() string {
	switch e.Server {
	case Ollama:
		return "start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more"
	case LlamaServer:
		return "start llama-server with a larger -c, or fewer slots"
	}
	return "go on with a larger --model, correct " + varWindow
}

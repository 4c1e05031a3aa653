package chat

import (
	"net/url"
	"strings"
)

// Dialect lists the ways in which a provider departs from the others.
type Dialect struct {
	CompletionTokens bool // the cap is max_completion_tokens, not max_tokens
	DefaultCap       int  // sent because the provider's own default is too small for code
	OmitEmptyContent bool // a reply with only calls has no content key, where others want null
	Signatures       bool // a reply's first call needs a thought signature
	Echo             Echo
	Alternate        bool // two user messages in a row are refused
}

// Echo says which past replies must carry reasoning_content, even where the model gave none.
type Echo int

// These are the demands that providers make.
const (
	EchoIfGiven Echo = iota
	EchoOnCalls      // and it may not be empty
	EchoAlways
)

// DialectOf recognises a provider by its address, or else by the name it has in the config.
func DialectOf(provider, baseURL string) Dialect {
	host := ""
	if address, err := url.Parse(baseURL); err == nil {
		host = address.Hostname()
	}
	switch {
	case host == "api.moonshot.ai" || host == "api.moonshot.cn" || host == "api.kimi.com" || provider == "kimi":
		return Dialect{CompletionTokens: true, DefaultCap: 32768, OmitEmptyContent: true, Echo: EchoOnCalls}
	case host == "api.openai.com" || provider == "openai":
		return Dialect{CompletionTokens: true}
	case host == "api.deepseek.com" || provider == "deepseek":
		return Dialect{Echo: EchoAlways}
	case host == "generativelanguage.googleapis.com" || provider == "gemini":
		return Dialect{Signatures: true}
	}
	return Dialect{}
}

// adaptedTo adapts to a refusal that names what the server wants. Behind a gateway or on a local
// port, that is the only way to learn who is answering.
func (d Dialect) adaptedTo(refusal string) Dialect {
	refusal = strings.ToLower(refusal)
	switch {
	case containsAny(refusal, "must be passed back"):
		d.Echo = EchoAlways
	case containsAny(refusal, "reasoning_content"):
		d.Echo = max(d.Echo, EchoOnCalls)
	case containsAny(refusal, "thought_signature"):
		d.Signatures = true
	case containsAny(refusal, "text content is empty"):
		d.OmitEmptyContent = true
	case containsAny(refusal, "must alternate"):
		d.Alternate = true
	}
	return d
}

// OpenAI's newest models take tools over Chat Completions only with reasoning off, or not at all.
func toolsNeedEffortNone(model string) bool {
	return hasAnyPrefix(model, "gpt-5.6", "gpt-6-sol", "gpt-6-luna")
}

func cannotUseTools(model string) bool { return hasAnyPrefix(model, "gpt-6-astra", "gpt-6.1-sol") }

func containsAny(s string, parts ...string) bool  { return matchesAny(strings.Contains, s, parts) }
func hasAnyPrefix(s string, parts ...string) bool { return matchesAny(strings.HasPrefix, s, parts) }

func matchesAny(match func(s, part string) bool, s string, parts []string) bool {
	for _, part := range parts {
		if match(s, part) {
			return true
		}
	}
	return false
}

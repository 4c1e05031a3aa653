package model

import "slices"

// Quirk is one way in which an endpoint departs from what skep sends by default. Quirks are stored by these names.
type Quirk string

// These quirks leave out an optional field.
const (
	NoUsageOption  Quirk = "no stream_options"
	NoCacheKey     Quirk = "no prompt_cache_key"
	NoCacheMarks   Quirk = "no cache_control"
	NoEffort       Quirk = "no choice of effort"
	NoFlex         Quirk = "no flex tier"
	NoSummary      Quirk = "no summary of reasoning"
	NoInclude      Quirk = "no encrypted reasoning"
	NoThinking     Quirk = "no thinking"
	NoBlockBinding Quirk = "no block_binding"
	NoEagerInput   Quirk = "no eager_input_streaming"
)

// These quirks change a field.
const (
	CompletionTokens Quirk = "max_completion_tokens"
	PlainMaxTokens   Quirk = "max_tokens"
	SmallOutput      Quirk = "a small output limit"
	ThinkingBudget   Quirk = "thinking by budget"
	EffortNone       Quirk = "tools only without reasoning"
	PlainSchemas     Quirk = "plain schemas"
	OnlyResponses    Quirk = "tools only over Responses"
)

// These quirks change the shape of the history.
const (
	OmitEmptyContent Quirk = "no content beside calls"
	EchoOnCalls      Quirk = "reasoning_content beside calls"
	EchoAlways       Quirk = "reasoning_content in every reply"
	NoEcho           Quirk = "no past reasoning"
	Signatures       Quirk = "thought signatures"
	StrictTurns      Quirk = "roles in turn"
	ShortIDs         Quirk = "call ids of nine characters"
	NoImages         Quirk = "no images"
)

// These quirks are about one conversation, so they are not remembered for its endpoint.
const (
	ResetReasoning Quirk = "reasoning reset"
	NewImagesOnly  Quirk = "only the newest images"
	SkipImages     Quirk = "images skipped"
)

// Dialect is a set of quirks. It is never changed in place.
type Dialect []Quirk

// Has reports whether the dialect has a quirk.
func (d Dialect) Has(quirk Quirk) bool { return slices.Contains(d, quirk) }

// With adds quirks.
func (d Dialect) With(quirks ...Quirk) Dialect {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(d, quirks))))
}

// Lasting is the part of the dialect that holds for every conversation.
func (d Dialect) Lasting() Dialect {
	passing := Dialect{ResetReasoning, NewImagesOnly, SkipImages}
	if d.Has(OnlyResponses) { // The other was only a step on the way to it.
		passing = append(passing, EffortNone)
	}
	return slices.DeleteFunc(slices.Clone(d), passing.Has)
}

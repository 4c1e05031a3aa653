package provider

import (
	"net/http"
	"regexp"
	"slices"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/skeptype"
)

// A refusal is not billed, so skep answers one by changing its request and sending it again. If the refusal names a
// part of the request, that part is changed. If not, skep guesses. Only a change that led to a reply is remembered.

// hint is a quirk, with the words by which a refusal points to it. Most are just the name of a field.
type hint struct {
	quirk model.Quirk
	words *regexp.Regexp
}

func hintFor(quirk model.Quirk, words string) hint {
	return hint{quirk, regexp.MustCompile("(?i)" + words)}
}

const toolsWithReasoning = `tools.*reasoning_effort|reasoning_effort.*tools`

// hints are tried in this order, so of two answers to one refusal the one that loses less comes first.
var hints = []hint{
	hintFor(model.NoUsageOption, `stream_options|include_usage`),
	hintFor(model.NoCacheKey, `prompt_cache_key`),
	hintFor(model.NoCacheMarks, `cache_control`),
	hintFor(model.NoFlex, `service.tier|\bflex\b`),
	hintFor(model.NoEagerInput, `eager_input_streaming`),
	hintFor(model.Signatures, `thought.signature`),
	hintFor(model.ResetReasoning, `encrypted.content.*(verif|decrypt|invalid)|invalid.encrypted|signature|`+
		`cannot be modified|different conversation|not persisted|reasoning.* item|item.*reasoning`),
	hintFor(model.NoBlockBinding, `block_binding|thinking-binding|anthropic-beta`),
	hintFor(model.NoInclude, `\binclude\b|encrypted.content`),
	hintFor(model.NoSummary, `summar|\bdisplay\b`),
	hintFor(model.CompletionTokens, `max_completion_tokens`),
	hintFor(model.PlainMaxTokens, `max_completion_tokens`),
	hintFor(model.SmallOutput, `max_tokens`),
	hintFor(model.EchoAlways, `reasoning_content.*passed back`),
	hintFor(model.EchoOnCalls, `reasoning_content.*(missing|required)|(missing|required).*reasoning_content`),
	hintFor(model.NoEcho, `reasoning_content|reasoning_details|messages.*reasoning\b`),
	hintFor(model.EchoOnCalls, `reasoning_content`),
	hintFor(model.OmitEmptyContent, `content is empty`),
	hintFor(model.ShortIDs, `call.?id.*\b9\b`),
	hintFor(model.StrictTurns, `alternat|\broles?\b`),
	hintFor(model.ThinkingBudget, `adaptive`),
	hintFor(model.NoEffort, `effort|output_config|reasoning|thinking`),
	hintFor(model.NoSummary, `reasoning`),
	hintFor(model.NoThinking, `thinking`),
}

// guesses are tried in this order on a refusal that names nothing. Each leaves out more.
var guesses = []model.Dialect{
	{
		model.NoCacheKey, model.NoCacheMarks, model.NoSummary, model.NoInclude, model.NoBlockBinding,
		model.NoEagerInput,
	},
	{model.StrictTurns},
	{model.ResetReasoning},
	{model.SkipImages},
}

var (
	aboutImages    = regexp.MustCompile(`(?i)image|vision|multi.?modal`)
	aboutOneImage  = regexp.MustCompile(`(?i)many|exceed|dimension|pixel|too large|at most|decod|process|corrupt`)
	aboutTools     = regexp.MustCompile("(?i)" + toolsWithReasoning)
	aboutResponses = regexp.MustCompile(`(?i)v1/responses|responses (api|endpoint)`)
	// A local server reports what its chat template refuses as an error of its own.
	aboutTemplate = regexp.MustCompile(`(?i)alternat|\broles?\b|template|jinja|call.?id`)
)

// adaptTo finds the next try after a refusal, if there is one. Each adds a quirk, so there is an end to them.
func (t try) adaptTo(refusal *model.Failure) (try, bool) {
	for _, quirk := range t.answersTo(refusal) {
		if next, changed := t.with(quirk); changed {
			return next, true
		}
	}
	if !isBadRequest(refusal) || t.HomeOf() != "" && t.Server == "" { // The presets' providers name what they refuse.
		return t, false
	}
	for _, guess := range guesses {
		if next, changed := t.with(t.thatChange(guess)...); changed {
			next.refusal = t.explain(refusal)
			return next, true
		}
	}
	return t, false
}

// thatChange picks the quirks that change this request, so that no other is remembered with them.
func (t try) thatChange(quirks model.Dialect) model.Dialect {
	return slices.DeleteFunc(slices.Clone(quirks), func(quirk model.Quirk) bool {
		_, changed := t.with(quirk)
		return !changed
	})
}

func isBadRequest(refusal *model.Failure) bool {
	return refusal.Kind == model.Rejected &&
		(refusal.Status == http.StatusBadRequest || refusal.Status == http.StatusUnprocessableEntity)
}

// answersTo lists the quirks that a refusal points to, the likeliest first.
func (t try) answersTo(refusal *model.Failure) (quirks model.Dialect) {
	said := refusal.Message
	canBeOurs := refusal.Kind == model.Rejected || refusal.Kind == model.Misconfigured || refusal.Kind == model.Transient
	if refusal.Status == 0 || !canBeOurs {
		return nil
	}
	if aboutImages.MatchString(said) {
		quirks = model.Dialect{model.NoImages, model.NewImagesOnly, model.SkipImages}
		if aboutOneImage.MatchString(said) {
			quirks = quirks[1:]
		}
	}
	if t.Protocol == skeptype.ProtocolChat && refusal.Kind != model.Transient && t.wantsOtherProtocol(said) {
		// A model that can do without reasoning stays in its protocol, unless an effort was asked for.
		if t.Effort == "" && aboutTools.MatchString(said) || t.ProtocolIsSet {
			return append(quirks, model.EffortNone, model.OnlyResponses)
		}
		return append(quirks, model.OnlyResponses)
	}
	if !isBadRequest(refusal) && (refusal.Status != http.StatusInternalServerError || !aboutTemplate.MatchString(said)) {
		return quirks
	}
	for _, each := range hints {
		if each.words.MatchString(said) && (isBadRequest(refusal) || changesShape(each.quirk)) {
			quirks = append(quirks, each.quirk)
		}
	}
	if !isBadRequest(refusal) {
		quirks = append(quirks, model.StrictTurns)
	}
	return quirks
}

func changesShape(quirk model.Quirk) bool {
	return quirk == model.StrictTurns || quirk == model.ShortIDs
}

var aboutEffort = regexp.MustCompile(`(?i)effort|'none'`)

func (t try) wantsOtherProtocol(said string) bool {
	return aboutTools.MatchString(said) || aboutResponses.MatchString(said) ||
		t.Has(model.EffortNone) && aboutEffort.MatchString(said)
}

// explain picks the failure to report once no adaptation is left.
func (t try) explain(last *model.Failure) *model.Failure {
	switch {
	case t.refusal != nil && last.Kind == model.Rejected:
		return t.refusal
	case t.Protocol != ProtocolOf(t.asked, nil) && last.Status == http.StatusNotFound,
		t.Protocol == skeptype.ProtocolChat && last.Kind == model.Rejected && t.wantsOtherProtocol(last.Message):
		return &model.Failure{Kind: model.Misconfigured, Status: last.Status, Message: last.Message + " (" + t.Model +
			" takes tools only over Responses: use an endpoint that has it, with SKEP_PROTOCOL=responses)"}
	}
	return last
}

package provider

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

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

var aboutShortIDs = hintFor(model.ShortIDs, `call.?id.*\b9\b`)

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
	aboutShortIDs,
	hintFor(model.StrictTurns, `alternat|\broles?\b`),
	hintFor(model.ThinkingBudget, `adaptive`),
	hintFor(model.NoEffort, `effort|output_config|reasoning|thinking`),
	hintFor(model.NoSummary, `reasoning`),
	hintFor(model.NoThinking, `thinking`),
}

var aboutSchemas = regexp.MustCompile(`(?i)schema|function.?declarations|\.parameters|\b(any|one|all)_?of\b|\$ref|has no type`)

// guess is how far the search for the cause of a refusal that names nothing has got.
type guess struct {
	refusal *model.Failure
	from    try // the one that was refused
	tried   int // of guesses
}

var extras = model.Dialect{
	model.NoCacheKey, model.NoCacheMarks, model.NoSummary, model.NoInclude, model.NoBlockBinding, model.NoEagerInput,
}

// guesses are tried one at a time, so that a wrong one is not remembered with the right one. The last has them all.
var guesses = []model.Dialect{
	{model.StrictTurns}, {model.ResetReasoning}, {model.SkipImages}, {model.PlainSchemas}, extras,
	extras.With(model.StrictTurns, model.ResetReasoning, model.SkipImages, model.PlainSchemas),
}

var (
	aboutImages    = regexp.MustCompile(`(?i)\bimages?|_image|\bvision\b|multi.?modal`)
	aboutSupport   = regexp.MustCompile(`(?i)\bsupport|unknown variant|not (allowed|enabled)|not a multi.?modal`)
	aboutOneImage  = regexp.MustCompile(`(?i)many|exceed|dimension|at most|format|media.type|unsupported image`)
	aboutTools     = regexp.MustCompile("(?i)" + toolsWithReasoning)
	aboutEffort    = regexp.MustCompile(`(?i)effort|'none'`)
	aboutResponses = regexp.MustCompile(`(?i)v1/responses|responses (api|endpoint)`)
	aboutTemplate  = regexp.MustCompile(`(?i)alternat|\broles?\b|template|jinja|call.?id`)
)

// adaptTo finds the next try after a refusal, if there is one. Each adds a quirk or uses up a guess, so they end.
func (t try) adaptTo(refusal *model.Failure) (try, bool) {
	for _, quirk := range slices.Concat(answersAboutImages(refusal), answersAboutSchemas(refusal), t.answersTo(refusal)) {
		if next, changed := t.with(quirk); changed {
			return next, true
		}
	}
	// The presets' providers name what they refuse.
	if !refusal.IsBadRequest() || t.HomeOf() != "" && t.Server == "" {
		return t, false
	}
	search := *cmp.Or(t.guess, &guess{refusal: t.explain(refusal), from: t})
	for search.tried < len(guesses) {
		next, changed := search.from.with(search.from.thatChange(guesses[search.tried])...)
		search.tried++
		if changed && !slices.Equal(next.Dialect, t.Dialect) {
			next.guess = &search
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

// answersAboutImages takes a model for blind only if the refusal says so. Any other is about this request's images.
func answersAboutImages(refusal *model.Failure) model.Dialect {
	said, fewer := refusal.Message, model.Dialect{model.NewImagesOnly, model.SkipImages}
	isAboutImages := aboutImages.MatchString(said) &&
		(refusal.Kind == model.Rejected || refusal.Status == http.StatusNotFound ||
			refusal.Status == http.StatusInternalServerError)
	switch {
	case isAboutImages && aboutSupport.MatchString(said) && !aboutOneImage.MatchString(said):
		return append(model.Dialect{model.NoImages}, fewer...)
	case isAboutImages || refusal.Status == http.StatusRequestEntityTooLarge:
		return fewer
	}
	return nil
}

// answersAboutSchemas comes before the hints, since such a refusal quotes a schema, whose words could be any of theirs.
// A local server reports one that it cannot turn into a grammar as an error of its own.
func answersAboutSchemas(refusal *model.Failure) model.Dialect {
	if (refusal.IsBadRequest() || refusal.Status == http.StatusInternalServerError) && aboutSchemas.MatchString(refusal.Message) {
		return model.Dialect{model.PlainSchemas}
	}
	return nil
}

// answersTo lists the quirks that a refusal points to, the likeliest first.
func (t try) answersTo(refusal *model.Failure) (quirks model.Dialect) {
	said := refusal.Message
	switch {
	case (refusal.Kind == model.Rejected || refusal.Kind == model.Misconfigured) && t.needsResponses(said):
		// A model that can do without reasoning stays in its protocol, unless an effort was asked for.
		if t.Effort == "" && aboutTools.MatchString(said) || t.ProtocolIsSet {
			return model.Dialect{model.EffortNone, model.OnlyResponses}
		}
		return model.Dialect{model.OnlyResponses}
	case refusal.Kind == model.Overflow && strings.Contains(said, "max_tokens"):
		return model.Dialect{model.SmallOutput}
	case refusal.Status == http.StatusInternalServerError && aboutTemplate.MatchString(said):
		// A local server reports what its chat template refuses as an error of its own.
		if aboutShortIDs.words.MatchString(said) {
			return model.Dialect{model.ShortIDs}
		}
		return model.Dialect{model.StrictTurns}
	case !refusal.IsBadRequest():
		return nil
	}
	for _, each := range hints {
		if each.words.MatchString(said) {
			quirks = append(quirks, each.quirk)
		}
	}
	return quirks
}

// needsResponses reports whether a refusal is that of a model which takes no tools with reasoning over Chat.
func (t try) needsResponses(said string) bool {
	return t.Protocol == skeptype.ProtocolChat && (aboutTools.MatchString(said) || aboutResponses.MatchString(said) ||
		t.Has(model.EffortNone) && aboutEffort.MatchString(said))
}

// explain picks the failure to report once no adaptation is left.
func (t try) explain(last *model.Failure) *model.Failure {
	switch {
	case t.guess != nil && last.Kind == model.Rejected:
		return t.guess.refusal
	case t.Protocol != ProtocolOf(t.asked, nil) && last.Status == http.StatusNotFound,
		last.Kind == model.Rejected && t.needsResponses(last.Message):
		return &model.Failure{Kind: model.Misconfigured, Status: last.Status, Message: last.Message + " (" + t.Model +
			" takes tools only over Responses: use an endpoint that has it, with SKEP_PROTOCOL=responses)"}
	}
	return last
}

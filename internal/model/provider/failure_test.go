package provider_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model"
)

func refusing(t *testing.T, status int, body string, header ...string) config.Endpoint {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if len(header) > 0 {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	})
}

func saying(message string) string { return fmt.Sprintf(`{"error":{"message":%q}}`, message) }

func TestErrorsAreSortedByWhatCanBeDone(t *testing.T) {
	type answer struct {
		status int
		body   string
	}
	for kind, answers := range map[model.FailureKind][]answer{
		model.Transient: {{500, ""}, {503, "<html>busy</html>"}, {529, "overloaded"}, {408, ""}, {409, ""}},
		model.Crowded:   {{500, saying("Context size has been exceeded.")}},
		model.RateLimited: {
			{429, saying("Rate limit reached on tokens per min")},
			{429, "[" + saying("You exceeded your current quota. Please retry in 11.6s") + "]"},
		},
		model.OutOfQuota: {
			{429, `{"error":{"type":"exceeded_current_quota_error"}}`}, {
				429, `{"error":{"type":"insufficient_quota"}}`,
			},
			{429, `[{"error":{"details":[{"quotaId":"RequestsPerDay"}]}}]`}, {402, ""}, {
				400, saying("Your credit balance is too low"),
			},
		},
		model.Misconfigured: {
			{401, saying("Incorrect key " + key)}, {403, ""}, {404, ""}, {400, `{"error":{"code":"model_not_found"}}`},
		},
		model.Rejected: {
			{400, saying("bad")}, {422, "missing field"}, {400, saying("Invalid 'input[3].call_id': string too long")},
			{400, saying("messages.1.content.0.image: image exceeds the maximum size")},
		},
		model.Overflow: {
			{400, saying("exceeded model token limit")}, {400, saying("Input token length too long")},
			{400, `{"error":{"code":"context_length_exceeded"}}`}, {
				400, `{"message":"This model's maximum context length is 8"}`,
			},
			{400, saying("input exceeds the context window")}, {
				400, "[" + saying("The input token count exceeds the maximum") + "]",
			},
			{400, saying("prompt is too long")}, {400, `{"error":"input is longer than the context length"}`},
			{400, saying("exceeds the available context size")}, {400, saying("prompt too long; exceeded max")},
			{400, saying("The input (9 tokens) is longer than the model's context length")},
			{400, saying("This model's maximum prompt length is 8")}, {400, saying("context window exceeds limit")},
			{413, ""}, {429, saying("Request too large for the limit on tokens per minute")},
		},
	} {
		for _, a := range answers {
			failure := failureOf(t, refusing(t, a.status, a.body))
			assert.Equal(t, kind, failure.Kind, "%d %s", a.status, a.body)
			assert.Equal(t, a.status, failure.Status)
		}
	}
}

func TestTheProvidersMessageIsFoundInEveryShape(t *testing.T) {
	for _, body := range []string{
		saying("why"), "[" + saying("why") + "]", `{"message":"why"}`, `{"error":"why"}`, "why\n",
	} {
		assert.EqualError(t, failureOf(t, refusing(t, 400, body)), "HTTP 400: why")
	}
	assert.EqualError(t, failureOf(t, refusing(t, 502, "")), "HTTP 502: Bad Gateway")
}

func TestRetryAfter(t *testing.T) {
	delay := func(name, value string) time.Duration {
		return failureOf(t, refusing(t, 429, "", name, value)).RetryAfter
	}
	for value, want := range map[string]time.Duration{
		"7": 7 * time.Second, "soon": 0, "": 0, "-1": 0, "NaN": 0, "1e30": time.Hour,
	} {
		assert.Equal(t, want, delay("Retry-After", value), value)
	}
	assert.Equal(t, 250*time.Millisecond, delay("retry-after-ms", "250"))
	assert.InDelta(t, 30, delay("Retry-After", time.Now().Add(30*time.Minute).UTC().Format(http.TimeFormat)).Minutes(),
		5)
	assert.Equal(t, model.RateLimited, failureOf(t, refusing(t, 402, "", "Retry-After", "1")).Kind)
	assert.Equal(t, 11500*time.Millisecond, failureOf(t, refusing(t, 429, saying("retry in 11.5s"))).RetryAfter)
}

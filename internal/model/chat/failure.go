package chat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/sys/text"
)

func transient(format string, args ...any) *model.Failure {
	return &model.Failure{Kind: model.Transient, Message: fmt.Sprintf(format, args...)}
}

// problem is an error body, in whichever of its shapes.
type problem struct {
	Error    json.RawMessage `json:"error"`
	Message  string          `json:"message"`
	Code     json.RawMessage `json:"code"`
	Metadata struct {
		Raw string `json:"raw"`
	} `json:"metadata"`
}

// describe finds the provider's message in a body, and the status that an error inside a 200 claims.
func describe(body []byte) (message string, status int) {
	var (
		list  []json.RawMessage
		plain string
		found problem
	)
	switch {
	case json.Unmarshal(body, &list) == nil && len(list) > 0:
		return describe(list[0])
	case json.Unmarshal(body, &plain) == nil:
		return plain, 0
	case json.Unmarshal(body, &found) == nil && present(found.Error):
		return describe(found.Error)
	}
	status, _ = strconv.Atoi(strings.Trim(string(found.Code), `"`))
	if status < http.StatusBadRequest || status > 599 {
		status = 0
	}
	return cmp.Or(strings.TrimSpace(found.Message+" "+found.Metadata.Raw), string(body)), status
}

func present(value json.RawMessage) bool {
	return len(value) > 0 && !bytes.Equal(value, []byte("null"))
}

// classify reads an error response, or with status 0 an error inside a stream.
func classify(status int, header http.Header, body []byte, key string) *model.Failure {
	message, claimed := describe(body)
	failure := &model.Failure{Status: cmp.Or(status, claimed), RetryAfter: retryAfter(header, message)}
	failure.Message = cmp.Or(text.OneLine(text.Redact(message, key), 500), http.StatusText(status),
		"no reason was given")
	failure.Kind = kindOf(failure.Status, strings.ToLower(string(body)), failure.RetryAfter > 0)
	return failure
}

// kindOf goes by the status first and by the words second. Matching a bare "quota" or "tokens" would often be wrong.
func kindOf(status int, body string, delayGiven bool) model.FailureKind {
	outOfQuota := containsAny(body, "insufficient_quota", "exceeded_current_quota_error", "spend_limit",
		"credit balance",
		"usage limit", "perday", "limit: 0", "(tpd)", " tpd ", "billing cycle", "insufficient balance")
	overflow := containsAny(body, "context_length_exceeded", "maximum context length", "exceeds the context window",
		"exceeded model token limit", "input token length too long", "input token count", "prompt is too long",
		"longer than the context length", "exceeds the available context size")
	switch {
	case status >= 500, status == http.StatusRequestTimeout, status == http.StatusConflict:
		return model.Transient
	case outOfQuota, status == http.StatusPaymentRequired && !delayGiven:
		return model.OutOfQuota
	case status == http.StatusTooManyRequests && strings.Contains(body, "request too large"):
		return model.Rejected
	case status == http.StatusTooManyRequests, status == http.StatusPaymentRequired:
		return model.RateLimited
	case status == http.StatusForbidden && containsAny(body, "moderation", "flagged"):
		return model.Rejected
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusNotFound,
		status == http.StatusMethodNotAllowed,
		containsAny(body, "model_not_found", "model not exist", "not a valid model", "api key not valid",
			"does not support tools"):
		return model.Misconfigured
	case overflow:
		return model.Overflow
	case status == 0:
		return model.Transient
	}
	return model.Rejected
}

var delayInMessage = regexp.MustCompile(`(?i)retry in ([0-9.]+)s`)

func retryAfter(header http.Header, message string) time.Duration {
	if delay := scaled(header.Get("Retry-After-Ms"), time.Millisecond); delay > 0 {
		return delay
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(time.Until(date), 0)
	}
	if match := delayInMessage.FindStringSubmatch(message); match != nil && header.Get("Retry-After") == "" {
		return scaled(match[1], time.Second)
	}
	return scaled(header.Get("Retry-After"), time.Second)
}

// longestDelay keeps a wild Retry-After from parking work for good. Asking again costs nothing.
const longestDelay = time.Hour

func scaled(number string, unit time.Duration) time.Duration {
	value, err := strconv.ParseFloat(number, 64)
	if err != nil || !(value > 0) {
		return 0
	}
	return time.Duration(min(value*float64(unit), float64(longestDelay)))
}

package provider

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/sys/text"
)

// problem is an error body, in whichever of its shapes.
type problem struct {
	Error    json.RawMessage `json:"error"`
	Message  string          `json:"message"`
	Param    json.RawMessage `json:"param"`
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
	case json.Unmarshal(body, &found) == nil && model.IsPresent(found.Error):
		return describe(found.Error)
	}
	status, _ = strconv.Atoi(strings.Trim(string(found.Code), `"`))
	if status < http.StatusBadRequest || status > 599 {
		status = 0
	}
	// OpenAI often names the field that it refuses only here.
	field := strings.Trim(string(found.Param), `"`)
	if model.IsPresent(found.Param) && !strings.Contains(found.Message, field) {
		found.Message += " (in " + field + ")"
	}
	return cmp.Or(strings.TrimSpace(found.Message+" "+found.Metadata.Raw), string(body)), status
}

// classify reads an error response, or with status 0 an error inside a stream.
func (t try) classify(status int, header http.Header, body []byte) *model.Failure {
	message, claimed := describe(body)
	failure := &model.Failure{Status: cmp.Or(status, claimed), RetryAfter: retryAfter(header, message)}
	failure.Message = cmp.Or(text.OneLine(t.Redact(message), 500), http.StatusText(status), "no reason was given")
	failure.Kind = kindOf(failure.Status, strings.ToLower(string(body)), failure.RetryAfter > 0)
	isBusy := failure.Kind == model.RateLimited || failure.Kind == model.Transient
	if t.ChosenTier() != "" && (isBusy && flexIsFull.Match(body) || bytes.Contains(body, []byte("flex_unavailable"))) {
		failure.Kind = model.NoCapacity
	}
	return failure
}

var (
	flexIsFull = regexp.MustCompile(`(?i)flex|unavailable|capacity`)
	outOfQuota = regexp.MustCompile(`insufficient_quota|exceeded_current_quota_error|spend_limit|credit balance|` +
		`usage limit|perday|limit: 0|\btpd\b|billing cycle|insufficient balance|billing_error`)
	wrongForAll = regexp.MustCompile(`model_not_found|model not exist|not a valid model|api key not valid|` +
		`does not support tools|tool.call.parser|authentication_error|data retention`)
	// Every server has its own words for an overflow, so this goes by what they have in common.
	overflow = regexp.MustCompile(`context[ _-]?(length|window|size|limit)|maximum (prompt|input) |token limit|` +
		`too many (input |prompt )?tokens|` +
		`\b(prompt|input|conversation|request|messages?)[ _][^"]{0,40}(too[ _](long|large|big)|exceeds? the max|longer than)`)
	// These limits are on one part of a request, which a shorter conversation would still have.
	otherLimit = regexp.MustCompile(`\bimage|string too long|array too long`)
)

// kindOf goes by the status first and by the words second. Matching a bare "quota" or "tokens" would often be wrong.
func kindOf(status int, body string, delayGiven bool) model.FailureKind {
	switch {
	case strings.Contains(body, "context size has been exceeded"):
		return model.Crowded
	case status >= 500, status == http.StatusRequestTimeout, status == http.StatusConflict:
		return model.Transient
	case outOfQuota.MatchString(body), status == http.StatusPaymentRequired && !delayGiven:
		return model.OutOfQuota
	case status == http.StatusRequestEntityTooLarge,
		status == http.StatusTooManyRequests && strings.Contains(body, "request too large"):
		return model.Overflow
	case status == http.StatusTooManyRequests, status == http.StatusPaymentRequired,
		status == 0 && strings.Contains(body, "rate_limit"):
		return model.RateLimited
	case status == http.StatusForbidden && (strings.Contains(body, "moderation") || strings.Contains(body, "flagged")):
		return model.Rejected
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusNotFound,
		status == http.StatusMethodNotAllowed, status >= 300 && status < 400, wrongForAll.MatchString(body):
		return model.Misconfigured
	case overflow.MatchString(body) && !otherLimit.MatchString(body):
		return model.Overflow
	case status == 0 && !strings.Contains(body, `"invalid_`):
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

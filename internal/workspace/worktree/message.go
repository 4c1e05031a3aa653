package worktree

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

const (
	maxSubjectChars = 72
	maxBodyChars    = 4000
	maxItemChars    = 30
)

// Models begin an answer with a heading, or set its first line in bold.
var (
	bareHeading = regexp.MustCompile(`(?i)^[#*\s]*(summary|changes|result|done)[*:.!\s]*\n`)
	decoration  = regexp.MustCompile(`^\s*(#+|[-*])\s+|\*\*`)
)

// CommitMessage makes an agent's answer the message of its commit. The item stands in for an answer that is empty,
// or that is JSON with no summary. The subjects of any commits that it takes the place of are listed below.
func CommitMessage(agent skeptype.ID, item, answer string, replaced ...string) string {
	summary := strings.TrimSpace(text.Printable(summaryIn(answer)))
	summary = strings.TrimSpace(bareHeading.ReplaceAllString(summary, ""))
	first, body, _ := strings.Cut(summary, "\n")
	first = strings.TrimSpace(decoration.ReplaceAllString(first, ""))
	// Sixty agents may all answer "Done."
	if label := text.OneLine(item, maxItemChars); first != "" && !strings.Contains(first, strings.TrimSuffix(label, "…")) {
		first = label + ": " + first
	}
	subject := text.OneLine(cmp.Or(first, item), maxSubjectChars)
	if first != "" && subject != first {
		body = summary
	}
	steps := ""
	for _, other := range slices.Compact(slices.Clone(replaced)) {
		if other != subject && other != text.OneLine(item, maxSubjectChars) {
			steps = cmp.Or(steps, "Along the way:") + "\n- " + other
		}
	}
	paragraphs := []string{
		subject, text.Clip(strings.TrimSpace(body), maxBodyChars), text.Clip(steps, maxBodyChars),
		"By skep agent " + string(agent) + ".",
	}
	return strings.Join(slices.DeleteFunc(paragraphs, func(paragraph string) bool { return paragraph == "" }), "\n\n")
}

func summaryIn(answer string) string {
	if !json.Valid([]byte(answer)) {
		return answer
	}
	var fields struct{ Summary string }
	_ = json.Unmarshal([]byte(answer), &fields) // Any other JSON has no summary.
	return fields.Summary
}

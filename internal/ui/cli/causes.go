package cli

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// failureGroup is the agents of a swarm that did not complete for one cause.
type failureGroup struct {
	cause  string // as the first of them gave it
	agents []client.SwarmAgent
}

// groupFailures puts the commonest cause first. Agents that were only stopped, or never started, come last.
func groupFailures(agents []client.SwarmAgent) (groups []failureGroup) {
	places := map[string]int{}
	for _, agent := range agents {
		if !hasFailed(agent) {
			continue
		}
		cause := causeOf(cmp.Or(agent.Error, string(agent.Status)))
		key := causeKey(cause, agent)
		if _, known := places[key]; !known {
			places[key], groups = len(groups), append(groups, failureGroup{cause: cause})
		}
		groups[places[key]].agents = append(groups[places[key]].agents, agent)
	}
	rank := func(group failureGroup) int {
		if group.agents[0].Status == client.Aborted {
			return 0
		}
		return -len(group.agents)
	}
	slices.SortStableFunc(groups, func(a, b failureGroup) int { return rank(a) - rank(b) })
	return groups
}

func hasFailed(agent client.SwarmAgent) bool {
	return wire.IsUnsuccessful(agent.Status)
}

// These find the line of a command's output that says what went wrong, the surest first.
var tellingLines = []*regexp.Regexp{
	regexp.MustCompile(`\w*(Error|Exception)\b.*: |^(panic|fatal|error)\b.*: |(?i:not found|no such|denied)`),
	regexp.MustCompile(`(?i)\b(error|fail(ed|ure)?|cannot|expected|unknown|invalid|missing)\b`),
}

// causeOf puts an error on one line. Where that is a command's failure, what it printed goes before its name.
func causeOf(failure string) string {
	head, output, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(failure), wire.FailedCheck), ").\n")
	if output == "" {
		return text.OneLine(head, 2000)
	}
	lines := strings.Split(output, "\n")
	telling := lines[len(lines)-1]
	for _, pattern := range tellingLines {
		if i := slices.IndexFunc(lines, pattern.MatchString); i >= 0 {
			telling = lines[i]
			break
		}
	}
	return text.OneLine(telling, 500) + " · " + text.OneLine(head, 500) + ")"
}

// particulars differ between agents that fail alike: counts and times, but not the short numbers that are codes.
var particulars = regexp.MustCompile(`\b(req_\w+|[0-9a-f-]{12,}|\d{4,}|\d+\.\d+\w*|\d+m?s)\b|:\d+\b`)

// causeKey is equal for causes that differ only in the agent, its item and such particulars.
func causeKey(cause string, agent client.SwarmAgent) string {
	own := []string{string(agent.AgentID), agent.Item}
	for _, cell := range agent.Fields {
		own = append(own, cell)
	}
	slices.SortFunc(own, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	for _, name := range own {
		cause = withoutWord(cause, name)
	}
	return particulars.ReplaceAllString(cause, "")
}

var wordCharacter = regexp.MustCompile(`\w`)

// withoutWord takes out a name where it stands alone, so that an item such as "a" spoils no other word.
// A short number stays, since it may be an exit code.
func withoutWord(s, name string) string {
	if strings.Trim(name, "0123456789") == "" && len(name) < 4 || !strings.Contains(s, name) {
		return s
	}
	pattern := regexp.QuoteMeta(strings.ToValidUTF8(name, ""))
	if wordCharacter.MatchString(name[:1]) {
		pattern = `\b` + pattern
	}
	if wordCharacter.MatchString(name[len(name)-1:]) {
		pattern += `\b`
	}
	return regexp.MustCompile(pattern).ReplaceAllString(s, "")
}

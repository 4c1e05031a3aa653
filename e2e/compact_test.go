package e2e

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
)

func summarising(r *request) bool { return strings.Contains(r.Last(), "Summarise th") }

// counting reads a line at each step, and knows how far it is only from the last result.
func counting(last int, window int) func(*request) reply { return countingFrom(0, last, window) }

// countingFrom reads each line from a column. Past the first, that gives a long line whole.
func countingFrom(column, last, window int) func(*request) reply {
	return func(r *request) reply {
		switch line := 0; {
		case len(r.Body) > window*4*11/10:
			return fail(400, "This model's maximum context length is exceeded")
		case summarising(r):
			return say("A summary with no ids.")
		default:
			if results := r.Results(); len(results) > 0 {
				line, _ = strconv.Atoi(strings.Fields(results[len(results)-1])[0])
			}
			if line == last {
				return say("counted %d", line)
			}
			return use("read_file", args{"path": "file", "offset": line + 1, "limit": 1, "column": column})
		}
	}
}

func TestALongTurnIsCompactedAndKeepsItsTask(t *testing.T) {
	count := counting(60, 12_000)
	w := newWorld(t, func(r *request) reply {
		if r.Step() == 0 && !summarising(r) {
			return use("bash", background(gate("go")))
		} else if len(r.Results()) == 1 && strings.HasPrefix(r.Last(), "{") {
			return use("read_file", args{"path": "file", "limit": 1})
		}
		return count(r)
	})
	w.mayCut(1)
	w.env = append(w.env, "SKEP_CONTEXT_TOKENS=12000")
	w.write("file", strings.Repeat(strings.Repeat("x", 1000)+"\n", 60))
	w.detach()
	w.untilRequests(25)
	w.killEngine()
	w.untilWaiting("s")
	last := w.lastRequest()
	assert.Equal(t, "go", last.Prompt())
	assert.Regexp(t, `(?s)A summary with no ids.*task s\.t1 until`, last.From("user")[1])
	for _, r := range w.model.Requests() {
		assert.Less(t, len(r.Body)/4, 12_000)
	}
	w.write("go", "")
	assert.Equal(t, "counted 60\n", w.ok("wait", "s"))
	assert.Equal(t, 60, strings.Count(w.ok("log", "s"), strings.Repeat("x", 1000)))
}

func TestAnOverflowCompactsASubagentWhoseWindowIsUnknown(t *testing.T) {
	w := newWorld(t, countingFrom(1, 6, 8000))
	w.write("file", strings.Repeat(strings.Repeat("x", 9000)+"\n", 5)+strings.Repeat("y", 45_000))
	assert.Equal(t, "counted 6", result[client.Swarm](w, w.swarm(1), 0).Agents[0].Output)
	assert.Contains(t, w.lastRequest().Last(), "The rest is cut", "one result was itself too long")
}

func TestACallLongerThanTheWindowIsSummarised(t *testing.T) {
	content := strings.Repeat("x", 100_000)
	for name, window := range map[string]string{"known": "12000", "unknown": "1000000"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, func(r *request) reply {
				switch {
				case len(r.Body) > 48_000:
					return fail(400, "maximum context length")
				case summarising(r) && strings.Contains(r.Last(), "[call] write_file"):
					return say("The file is written.")
				case summarising(r):
					return say("Nothing has happened.")
				case strings.Contains(r.Last(), "The file is written."):
					return use("glob", args{"pattern": "*"})
				case r.Step() == 0:
					return use("write_file", args{"path": "big", "content": content})
				}
				return say("found %s", strings.Join(r.Results(), ","))
			})
			w.env = append(w.env, "SKEP_CONTEXT_TOKENS="+window)
			assert.Equal(t, "found big\n", w.yolo())
			assert.Equal(t, content, w.read("big"))
		})
	}
}

func TestCompactingOnRequestKeepsThePromptsInTheirOwnWords(t *testing.T) {
	w := newWorld(t, func(r *request) reply { return say("answer %d", len(r.Messages)) })
	w.ok("run", "--session", "s", "one")
	w.ok("run", "--session", "s", "two")
	require.NoError(t, w.client().Compact(w.ctx, "s"))
	w.ok("wait", "s")
	assert.Equal(t, []string{"answer 2", "answer 4"}, w.lastRequest().From("assistant"))
	w.ok("run", "--session", "s", "three")
	assert.Zero(t, w.lastRequest().Step())
	assert.Regexp(t, `(?s)^one,two,\[The conversation.*answer 6,three$`,
		strings.Join(w.lastRequest().From("user"), ","))
}

func TestAPromptThatNeverFitsFailsItsTurnAndNotItsSession(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if len(r.Body) > 100_000 {
			return fail(400, "maximum context length")
		}
		return say("answered")
	})
	w.ok("run", "--session", "s", "one")
	assert.Contains(t, w.startWith(strings.Repeat("word ", 40_000), "run", "--session", "s", "-").wait().stderr,
		"compacting cannot shorten it enough")
	assert.Equal(t, "answered\n", w.ok("run", "--session", "s", "two"))
}

func TestAWindowTooSmallForTheToolsIsNamed(t *testing.T) {
	w := newWorld(t, nil).with("SKEP_CONTEXT_TOKENS=1000")
	assert.Contains(t, w.skep("run", "go").stderr, "the system prompt and the tools take about")
}

func TestAnOverflowInUnknownWordsIsCompactedToo(t *testing.T) {
	count := countingFrom(1, 6, 1_000_000)
	w := newWorld(t, func(r *request) reply {
		if len(r.Body) > 40_000 {
			return fail(400, "Eingabe ist zu gross")
		}
		return count(r)
	})
	w.write("file", strings.Repeat(strings.Repeat("x", 9000)+"\n", 6))
	assert.Equal(t, "counted 6", result[client.Swarm](w, w.swarm(1), 0).Agents[0].Output)
}

//go:build slow

package e2e

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/skep/skep/client"
)

// assertSmallEvents holds every event to a quarter of Temporal's limit for one payload.
func assertSmallEvents(w *world, runs int) {
	for _, run := range w.runs("", runs) {
		for _, event := range run.history.GetEvents() {
			assert.Less(w, proto.Size(event), 512<<10, "%s of %s", event.GetEventType(), run.id)
		}
	}
}

func TestHugeOutputIsCutForTheModelAndKeptWhole(t *testing.T) {
	w := newWorld(t, steps(sh(`printf START; head -c 24000000 /dev/zero | tr '\0' x; printf END`)))
	w.yolo()
	output := w.lastRequest().Results()[0]
	assert.Less(t, len(output), 50_000)
	assert.Regexp(t, `(?s)^STARTxxx.*characters cut.*xxxEND\n`, output)
	whole, err := os.Stat(output[strings.LastIndexByte(output, '\n')+1:])
	require.NoError(t, err)
	assert.EqualValues(t, 24_000_008, whole.Size())
	assertSmallEvents(w, 1)
}

func TestAHugeFileIsWrittenWithoutEnteringHistory(t *testing.T) {
	content := strings.Repeat("0123456789abcde\n", 1<<16)
	w := newWorld(t, steps(use("write_file", args{"path": "big", "content": content})))
	w.env = append(w.env, "SKEP_CONTEXT_TOKENS=1000000") // as a model that writes a megabyte in one call has
	w.yolo()
	assert.Equal(t, content, w.read("big"))
	assertSmallEvents(w, 1)
}

func TestHugePromptsAndAnswers(t *testing.T) {
	padding := strings.Repeat("<x> ", 16<<10)
	w := newWorld(t, func(r *request) reply {
		if !r.IsLead() {
			return say("answer to %s", r.Prompt())
		}
		var tasks []args
		for _, item := range items(128) {
			tasks = append(tasks, args{"prompt": item + padding})
		}
		return steps(use("agent_swarm", args{"tasks": tasks, "concurrency": 128}), say("merged"))(r)
	})
	w.env = append(w.env, "SKEP_CONTEXT_TOKENS=4000000") // as a model that writes all these prompts in one call has
	assert.Equal(t, "merged\n", w.yolo())

	shown := w.lastRequest().Last()
	assert.LessOrEqual(t, utf8.RuneCountInString(shown), 50_000)
	type cutSwarm struct {
		client.Swarm
		FullResult string `json:"full_result"`
	}
	cut := parse[cutSwarm](t, shown)
	saved, err := os.ReadFile(cut.FullResult)
	require.NoError(t, err)
	whole := parse[client.Swarm](t, string(saved))
	for i, item := range items(128) {
		assert.Equal(t, "answer to "+item+padding, whole.Agents[i].Output)
		assert.Equal(t, whole.Agents[i].AgentID, cut.Agents[i].AgentID)
		assert.Equal(t, client.Completed, cut.Agents[i].Status)
		assert.Contains(t, cut.Agents[i].Output, "answer to "+item)
	}
	assertSmallEvents(w, 130)
}

func TestTheKeyStaysOutOfEverything(t *testing.T) {
	w := newWorld(t, steps(sh("env; cat /proc/$PPID/environ").And("read_file", args{"path": ".env"}), say("done")))
	w.write(".env", "KEY="+testKey)
	w.ok("engine", "start")
	w.env = append(w.env, "ALIAS=Bearer "+testKey, "OPENAI_API_KEY=another-providers-key", "VIRTUAL_ENV=/callers/own")
	w.ok("run", "--session", "s", "--permission", "yolo", "go")

	results := w.lastRequest().Results()
	assert.Contains(t, results[0], "VIRTUAL_ENV=/callers/own")
	assert.NotRegexp(t, "SKEP_API_KEY|OPENAI_API_KEY|ALIAS", results[0])
	assert.Equal(t, "1\tKEY=[redacted]\n", results[1])

	var holders []string
	require.NoError(t, filepath.WalkDir(w.home.Dir, func(path string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(testKey)) {
			holders = append(holders, path)
		}
		return err
	}))
	assert.Equal(t, []string{filepath.Join(w.home.Host("s"), "caller.json")}, holders)
}

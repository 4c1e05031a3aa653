package e2e

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/standin"
	"github.com/skep/skep/internal/store"
)

var protocols = []string{"chat", "responses", "messages"}

func TestASessionChangesProtocolInMidTurnAndAfterAKill(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		next := sh(fmt.Sprintf("echo $$ > pid%d; %s", r.Step(), gate(fmt.Sprint("go", r.Step()))))
		if r.Step() == len(protocols) {
			next = say("done")
		}
		next.Reasoning = "thought over " + string(r.Protocol)
		return next
	})
	w.detach()
	for step, next := range []string{"responses", "messages", "chat"} {
		w.processIn(fmt.Sprint("pid", step))
		settings := w.settings()
		settings.Env = append(slices.Clip(settings.Env), "SKEP_PROTOCOL="+next)
		require.NoError(t, w.client().Configure(w.ctx, "s", settings))
		if next == "messages" {
			w.killEngine()
		}
		w.write(fmt.Sprint("go", step), "")
		w.ok("status", "s")
	}
	assert.Equal(t, "done\n", w.ok("wait", "s"))
	var heard []string
	for _, r := range w.model.Requests() {
		heard = append(heard, fmt.Sprint(r.Protocol, r.Thoughts))
	}
	assert.Equal(t, []string{"chat[]", "responses[]", "messages[]", "chat[thought over chat]"}, heard)
}

func TestARefusalThatEveryAgentWouldMeetHaltsTheSwarm(t *testing.T) {
	var refusesAll atomic.Bool
	refusesAll.Store(true)
	w := newWorld(t, func(r *request) reply {
		if refusesAll.Load() || strings.HasPrefix(r.Prompt(), "item") && r.Prompt() != "item7" {
			return fail(http.StatusBadRequest, "Computer says no.")
		}
		return say("done")
	})
	w.mayRepeat(2)
	swarm := result[client.Swarm](w, w.swarm(8, "--concurrency", "1"), 1)
	assert.Equal(t, 3, swarm.Summary.Failed)
	assert.Contains(t, swarm.Error, "Computer says no.")

	refusesAll.Store(false)
	swarm = result[client.Swarm](w, w.start("resume", "s", "--json"), 3)
	assert.Equal(t, 7, swarm.Summary.Failed, "refusals that are each about one item halt nothing")
}

func TestAnEmptyReplyIsNotAskedForAgainInTheSameWords(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if r.Last() == "go" {
			return reply{}
		}
		return say("answered")
	}).with("SKEP_PROTOCOL=messages")
	assert.Equal(t, "answered\n", w.ok("run", "go"))
	assert.Equal(t, 2, w.model.Count())
}

func screenshot(t *testing.T) string {
	var encoded bytes.Buffer
	require.NoError(t, png.Encode(&encoded, image.NewGray(image.Rect(0, 0, 3000, 30))))
	return encoded.String()
}

func TestAnImageIsShrunkStoredOnceAndBlocksNoModel(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if r.Model == "blind" && r.Images > 0 {
			return fail(http.StatusNotFound, "No endpoints found that support image input")
		}
		return steps(use("read_file", args{"path": "shot"}), say("seen"), say("unseen"))(r)
	}).with("SKEP_PROTOCOL=responses")
	w.write("shot", screenshot(t))
	assert.Equal(t, "seen\n", w.ok("run", "--session", "s", "--image", "shot", "look"))
	assert.Equal(t, 2, w.lastRequest().Images)
	assert.Contains(t, w.lastRequest().Last(), "3000×30 pixels, shown at 2000×20")
	texts, err := store.Of(w.home, "s").At("texts").List()
	require.NoError(t, err)
	assert.Len(t, texts, 2, "the system prompt, and the image")
	assert.Contains(t, w.ok("log", "s"), "[1 image]")

	got := w.skep("run", "--session", "s", "--model", "blind", "again")
	assert.Equal(t, "unseen\n", got.stdout)
	assert.Contains(t, got.stderr, "blind takes no images")
	assert.Contains(t, w.skep("run", "--session", "s", "--image", "shot", "and this").stderr, "blind takes no images")

	w.write("notes.txt", "no image")
	for file, want := range map[string]string{"notes.txt": "no PNG", "missing.png": "no such file"} {
		got = w.skep("run", "--image", file, "look")
		assert.Equal(t, 2, got.code)
		assert.Contains(t, got.stderr, want)
	}
}

func TestAPromptThatAServerCutInSilenceIsAnOverflow(t *testing.T) {
	w := newWorld(t, func(r *request) reply { return say("answer %d", r.Step()) })
	w.model.Behave(standin.Provider{CutsAt: 9000})
	long := strings.Repeat("some more words ", 250)
	for turn := 0; !slices.ContainsFunc(w.model.Requests(), summarising); turn++ {
		require.Less(t, turn, 8, "it was never compacted")
		w.ok("run", "--session", "s", fmt.Sprint(turn, long))
	}
	assert.Less(t, w.model.Bill()[w.model.Count()-1].Input, 9000)
}

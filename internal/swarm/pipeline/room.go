package pipeline

import (
	"cmp"
	"context"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/extension/agenttype"
	"github.com/skep/skep/internal/extension/prompt"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/skeptype"
)

// room is how much of its items a gathering agent is given. It is stored before the first one starts, since with
// another room the same items would make other prompts, and be paid for again.
type room struct {
	Bytes  int    `json:"bytes"`
	Window int    `json:"window"`
	Model  string `json:"model,omitempty"` // the stage's own
}

func roomFile(h home.Home, swarm skeptype.ID) store.File[room] {
	return store.FileAt[room](store.Work(h, swarm).At("room.json"))
}

// noteChars lets the notes on several shares fit one.
func (r room) noteChars() int { return min(r.Bytes/5, 20_000) }

// findRoom takes the stored room, or else works one out.
func (s *stage) findRoom(ctx context.Context, f *flow) {
	if stored, _, _ := roomFile(f.runs.Home, s.SwarmID).Read(); stored.Bytes > 0 && stored.Model == s.Model {
		s.gathering.room = stored
		return
	}
	s.gathering.room, s.gathering.hasNewRoom, s.gathering.isRoomSure = s.measureRoom(ctx, f), true, true
}

// lowerRoom reports whether the model's window has become smaller, as when the session has another model.
func (s *stage) lowerRoom(ctx context.Context, f *flow) bool {
	s.gathering.isRoomSure = true
	now := s.measureRoom(ctx, f)
	if f.scope == nil || now.Window >= s.gathering.room.Window {
		return false
	}
	s.gathering.room, s.gathering.hasNewRoom = now, true
	return true
}

func (s *stage) measureRoom(ctx context.Context, f *flow) room {
	window, fixedBytes := config.DefaultWindow, len(s.Template)+len(s.Schema)
	if f.scope != nil {
		endpoint, _ := f.knownEndpoint(s)
		if chosen, err := f.chosenEndpoint(s); err == nil && f.runs.Temporal != nil { // Only the engine asks the provider.
			endpoint = session.Catalogue(f.runs.Home).Ask(ctx, chosen)
		}
		agent, _ := agenttype.Find(s.Type, f.scope.AgentTypes)
		window = cmp.Or(endpoint.Window, window) // A pool's model may be unknown here.
		fixedBytes += len(prompt.System(ctx, agent.Name, agent.Instructions, f.scope.Surroundings(s.Worktree)))
	}
	return room{Bytes: bytesFree(window, fixedBytes), Window: window, Model: s.Model}
}

// bytesFree is what a window has for items, beside a system prompt and a template of some size.
func bytesFree(window, fixedBytes int) int {
	const (
		toolTokens    = 2500
		usablePercent = 85 // A conversation is compacted from there on.
		bytesInToken  = 4
		leastBytes    = 1500
		// JSON takes about three bytes to a token, and a third of what is free is left for the agent's own work.
		bytesInFreeToken = 2
	)
	free := window*usablePercent/100 - toolTokens - fixedBytes/bytesInToken
	return min(max(free*bytesInFreeToken, leastBytes), config.MaxPromptBytes/2)
}

// knownEndpoint is the model of a stage's agents, with what is known of it already.
func (f *flow) knownEndpoint(s *stage) (config.Endpoint, error) {
	endpoint, err := f.chosenEndpoint(s)
	return session.Catalogue(f.runs.Home).Complete(endpoint), err
}

func (f *flow) chosenEndpoint(s *stage) (config.Endpoint, error) {
	agent, _ := agenttype.Find(s.Type, f.scope.AgentTypes)
	return f.scope.Caller.Endpoint(s.Model, agent.Model, f.scope.Policy.Model)
}

package acp

import (
	"context"
	"reflect"
	"slices"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

// thread shows one session in the editor.
type thread struct {
	agent        *agent
	id           sdk.SessionId
	subscription *client.Subscription
	// ctx ends when the thread is closed.
	ctx context.Context
	end context.CancelFunc

	// sending is held while the session is given something, so that a cancel comes after the prompt that it is for.
	sending  sync.Mutex
	settings client.Settings // for the next prompt
	isStored bool

	mu       sync.Mutex
	session  client.Session
	state    skeptype.Snapshot
	shown    int  // how many of the conversation's messages the editor has
	isSilent bool // The editor has the messages so far, and wants no replay.
	// prompts has those that this editor is waiting for, and shows itself. Each is closed when it ends.
	prompts   []chan struct{}
	cancelled []chan struct{} // those of them that the last cancel was for
	usage     sdk.SessionUsageUpdate
	reply     liveReply
	calls     []*openCall // of the last reply, until they have their results
	asked     map[approvalKey]context.CancelFunc
	dismissed []approvalKey // those that the editor has closed with no answer
}

func newThread(a *agent, session client.Session, settings client.Settings, replays bool) *thread {
	t := &thread{
		agent: a, id: sdk.SessionId(session.SessionID), session: session, settings: settings,
		isStored: !session.CreatedAt.IsZero(), isSilent: !replays, asked: map[approvalKey]context.CancelFunc{},
	}
	t.ctx, t.end = context.WithCancel(a.ctx)
	t.isSilent = t.isSilent && t.isStored
	t.subscription = a.client.Subscribe(session.SessionID, t.handle,
		skeptype.TopicSession, skeptype.TopicConversation, skeptype.TopicApprovals, skeptype.TopicAgents)
	return t
}

func (t *thread) close() {
	t.end()
	t.subscription.Close()
}

// send loses an update only if the editor has gone.
func (t *thread) send(update sdk.SessionUpdate) {
	_ = t.agent.editor.SessionUpdate(t.ctx, sdk.SessionNotification{SessionId: t.id, Update: update})
}

// say shows skep's own words, apart from the model's.
func (t *thread) say(heading, said string) {
	t.send(sdk.UpdateAgentMessageText("\n\n**" + heading + ":** " + text.Code(text.OneLine(said, 2000)) + "\n\n"))
}

func (t *thread) handle(event client.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch event.Type {
	case skeptype.EventSnapshot, skeptype.EventChange:
		t.state = t.state.Apply(event)
		t.showState()
	case skeptype.EventWarning:
		t.say("Warning", event.Text)
	case skeptype.EventWaiting:
		if event.ID == client.ID(t.id) && event.WaitCause != skeptype.WaitApproval && event.Text != t.reply.lastWait {
			t.reply.lastWait = event.Text
			t.send(sdk.UpdateAgentThoughtText("\nWaiting for " + text.Code(event.Text) + "\n"))
		}
	default:
		if event.ID == client.ID(t.id) {
			t.showNews(event)
		}
	}
}

func (t *thread) showState() {
	// A person's own commands may stand after a reply that comes later, and the editor runs none.
	messages := slices.DeleteFunc(slices.Clone(t.state.Conversation.Messages), func(said skeptype.Message) bool {
		return said.Origin == skeptype.OriginCommand
	})
	if t.isSilent && t.state.Session != nil {
		t.isSilent, t.shown = false, len(messages)
	}
	for t.shown = min(t.shown, len(messages)); t.shown < len(messages) && !t.isSilent; t.shown++ {
		t.showMessage(messages[t.shown], t.shown < len(messages)-1)
	}
	t.showProgress()
	t.askNew()
	if t.state.Session != nil {
		t.showSessionLocked(*t.state.Session)
		t.showUsage()
	}
}

// showMessage sends one that the editor lacks. isPast says that others follow it.
func (t *thread) showMessage(said skeptype.Message, isPast bool) {
	switch {
	case said.Role == skeptype.RoleAssistant:
		t.showReply(said, isPast)
	case said.Role == skeptype.RoleTool:
		t.showResult(said)
	case said.Origin != skeptype.OriginPerson:
		t.send(sdk.UpdateAgentThoughtText("\n\n" + text.CodeBlock(text.ClipMiddle(said.Content, shownChars)) + "\n\n"))
	case len(t.prompts) == 0:
		t.send(sdk.UpdateUserMessageText(said.Content))
	}
}

func (t *thread) showSession(now client.Session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.showSessionLocked(now)
}

// showSessionLocked tells of a change of mode or model, which an approved plan or another terminal may have made.
func (t *thread) showSessionLocked(now client.Session) {
	if now.Permission == "" { // The session has yet to write its policy.
		return
	}
	was := t.session
	t.session = now
	if now.Permission != was.Permission {
		t.send(sdk.SessionUpdate{CurrentModeUpdate: &sdk.SessionCurrentModeUpdate{CurrentModeId: sdk.SessionModeId(now.Permission)}})
	}
	if now.Permission != was.Permission || now.Model != was.Model {
		t.send(sdk.SessionUpdate{ConfigOptionUpdate: &sdk.SessionConfigOptionUpdate{ConfigOptions: t.agent.optionsOf(now)}})
	}
}

func (t *thread) showUsage() {
	spent := t.session.Usage
	now := sdk.SessionUsageUpdate{Used: int64(t.state.Conversation.Context), Size: int64(t.session.ContextWindow)}
	if spent.PricedTokens > 0 && spent.Currency != "" {
		now.Cost = &sdk.Cost{Amount: spent.Cost, Currency: string(spent.Currency)}
	}
	if now.Used > 0 && !reflect.DeepEqual(now, t.usage) {
		t.usage = now
		t.send(sdk.SessionUpdate{UsageUpdate: &now})
	}
}

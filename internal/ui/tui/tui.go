// Package tui is the terminal interface. It is a view over package client: what it shows comes from a
// subscription to the session, so a second terminal, or this one tomorrow, shows the same.
package tui

import (
	"context"
	"fmt"
	"reflect"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

// Backend is what the interface needs of a *client.Client.
type Backend interface {
	Preview(client.ID, client.Settings) (client.Session, error)
	Status(context.Context, client.ID) (client.Report, error)
	TaskOutput(context.Context, client.ID) (client.TaskOutput, error)
	Crons(context.Context) ([]client.Cron, error)
	CronHistory(context.Context, client.CronID) (client.CronHistory, error)
	List(context.Context) ([]client.Session, error)
	Subscribe(client.ID, func(client.Event), ...skeptype.Topic) Subscription
	Diff(context.Context, client.ID) ([]skeptype.Diff, error)
	EnginePID() int
	UI(context.Context, client.ID) (string, error)

	Send(context.Context, client.Prompt) (client.Receipt, error)
	Configure(context.Context, client.ID, client.Settings) error
	Interrupt(context.Context, client.ID) error
	Compact(context.Context, client.ID) error
	Stop(context.Context, client.ID) error
	Resume(context.Context, client.ResumeRequest) (client.Receipt, error)
	Review(context.Context, client.ID, skeptype.Verdict) error
	Approve(context.Context, client.ApprovalID, client.Consent) error
	Deny(context.Context, client.ApprovalID, string) error
	PauseCron(context.Context, client.CronID, bool) (client.Cron, error)
}

// Options says what to open.
type Options struct {
	Session  client.ID // empty for a new one
	Settings client.Settings
	Prompt   string
	Review   client.ID // a swarm whose review is to be open
}

// Run shows the interface until the person leaves, and returns the session that they left, if there is one.
func Run(ctx context.Context, backend Backend, options Options) (client.ID, error) {
	m, err := newModel(ctx, backend, options)
	if err != nil {
		return "", err
	}
	_, err = tea.NewProgram(m, tea.WithContext(ctx), tea.WithFPS(120)).Run()
	select {
	case <-m.lastAction: // What was typed must reach the session before the program exits.
	case <-ctx.Done():
	}
	if found, _ := backend.Status(ctx, m.id); found.Session != nil {
		return m.id, err
	}
	return "", err
}

type model struct {
	ctx      context.Context
	backend  Backend
	id       client.ID
	defaults client.Settings // from the command line, for each new session
	opening  tea.Cmd

	now           time.Time
	width, height int
	theme         *theme

	snapshot
	exists   bool // The session has been given a prompt or a setting.
	feed     *feed
	stream   stream
	engine   engineWatch
	sending  []string // prompts on their way to the session
	notice   notice
	ringBell bool

	lastAction chan struct{} // closed when it has ended

	input     input
	chat      transcript
	screens   []screen // over the chat; the last shows
	dialog    *dialog
	deferred  map[client.ApprovalID]bool // put off with Esc
	answering int
}

// notice is the interface's own latest message, such as an error.
type notice struct {
	text     string
	failed   bool
	warnings int // how many have come since the person last typed
}

// warn shows the latest warning, and counts those that it covers.
func (n *notice) warn(warning string) {
	*n = notice{text: "Warning: " + warning, warnings: n.warnings + 1}
	if n.warnings > 1 {
		n.text = fmt.Sprintf("%d warnings, each also in its call's result. The last: %s", n.warnings, warning)
	}
}

func newModel(ctx context.Context, backend Backend, options Options) (*model, error) {
	m := &model{
		ctx: ctx, backend: backend, defaults: options.Settings, now: time.Now(), width: 80, height: 24,
		theme: newTheme(true),
		input: newInput(), lastAction: make(chan struct{}),
	}
	close(m.lastAction)
	if err := m.open(options.Session); err != nil {
		return nil, err
	}
	if options.Session != "" && !reflect.ValueOf(options.Settings).IsZero() {
		m.opening = m.configure(options.Settings, "")
	}
	if options.Prompt != "" {
		m.opening = tea.Batch(m.opening, m.submit(options.Prompt))
	}
	if options.Review != "" {
		m.opening = tea.Batch(m.opening, m.showReview(string(options.Review)))
	}
	return m, nil
}

// open switches to a session. With no id it switches to a new one, which exists from its first prompt or setting on.
func (m *model) open(id client.ID) error {
	exists, preview := id != "", client.Session{}
	if !exists {
		var err error
		id = client.NewID()
		preview, err = m.backend.Preview(id, m.defaults)
		if err != nil {
			return err
		}
	}
	if m.feed != nil {
		m.feed.close()
	}
	for len(m.screens) > 0 {
		m.pop()
	}
	m.id = id
	m.exists = exists
	m.snapshot = snapshot{skeptype.Snapshot{Session: &preview}}
	m.feed = subscribe(m.backend, id, skeptype.TopicSession, skeptype.TopicConversation,
		skeptype.TopicApprovals, skeptype.TopicTasks, skeptype.TopicAgents)
	m.stream = stream{}
	m.chat = transcript{}
	m.dialog = nil
	m.notice = notice{}
	m.sending = nil
	m.deferred, m.answering = map[client.ApprovalID]bool{}, 0
	return nil
}

type tickMsg time.Time

const tickEvery = 80 * time.Millisecond

func tick() tea.Cmd { return tea.Tick(tickEvery, func(now time.Time) tea.Msg { return tickMsg(now) }) }

func (m *model) Init() tea.Cmd {
	return tea.Batch(tea.RequestBackgroundColor, m.opening, m.firstSnapshot(), tick())
}

// applyMsg carries the result of something that ran outside the loop, and is called inside it.
type applyMsg func() tea.Cmd

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tickMsg:
		cmd = m.onTick(time.Time(msg))
	case applyMsg:
		cmd = msg()
	case tea.WindowSizeMsg:
		m.width, m.height = max(msg.Width, 20), max(msg.Height, 8)
	case tea.BackgroundColorMsg:
		m.theme = newTheme(msg.IsDark())
	case tea.KeyPressMsg:
		cmd = m.onKey(msg)
	case tea.PasteMsg:
		if m.dialog != nil {
			m.dialog.paste(msg.Content)
		} else if len(m.screens) == 0 {
			m.input.paste(msg.Content, m.now)
		}
	}
	return m, cmd
}

func (m *model) onTick(now time.Time) tea.Cmd {
	m.now = now
	m.takeEvents()
	if m.engine.observe(m.backend.EnginePID()) && m.busy() {
		m.notice = notice{text: "The engine was restarted. The work goes on from its last step."}
	}
	m.syncApprovalDialog()
	cmds := []tea.Cmd{tick(), m.refreshScreen()}
	if m.ringBell {
		m.ringBell, cmds = false, append(cmds, tea.Raw("\a"))
	}
	return tea.Batch(cmds...)
}

func (m *model) onKey(key tea.KeyPressMsg) tea.Cmd {
	if m.dialog == nil && key.String() != "tab" {
		m.input.typedAt = m.now
	}
	switch name := key.String(); {
	case name == "ctrl+d" && (m.input.empty() || m.dialog != nil || len(m.screens) > 0):
		return tea.Quit
	case name == "ctrl+z":
		return tea.Suspend
	case name == "ctrl+o":
		m.theme.unfolded = !m.theme.unfolded
		return nil
	case m.dialog != nil:
		return m.onDialogKey(key)
	case len(m.screens) > 0 && (name == "esc" || name == "q" || name == "ctrl+c" || name == "tab"):
		m.pop()
		return nil
	case len(m.screens) > 0:
		return m.screens[len(m.screens)-1].key(m, name)
	}
	return m.onChatKey(key)
}

func (m *model) onChatKey(key tea.KeyPressMsg) tea.Cmd {
	name := key.String()
	if m.input.completing(name) {
		return nil
	}
	switch {
	case name == "enter" && !m.input.empty():
		return m.submit(m.input.take())
	case name == "ctrl+c" && !m.input.empty():
		m.input.take()
	case (name == "esc" || name == "ctrl+c") && m.busy():
		return m.interrupt()
	case name == "ctrl+c":
		return tea.Quit
	case name == "tab" && m.input.empty() && len(m.deferred) > 0:
		clear(m.deferred)
	case name == "tab" && m.input.empty():
		if m.showsPipeline() {
			return m.showStages()
		}
		return m.showAgents("")
	case name == "pgup" || name == "pgdown":
		m.chat.scroll(name)
	case name != "enter":
		m.notice = notice{}
		return tea.Batch(m.input.edit(key, m.history, m.now), m.input.indexFiles(m.ctx, m.Session.Cwd))
	}
	return nil
}

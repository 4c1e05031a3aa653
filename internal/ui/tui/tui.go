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
	ListWith(context.Context, client.ListOptions) ([]client.Session, error)
	Conversation(context.Context, client.ID, client.Conversation) (client.Conversation, error)
	Subscribe(client.ID, func(client.Event), ...skeptype.Topic) Subscription
	Diff(context.Context, client.ID) ([]skeptype.Diff, error)
	DiffTurns(context.Context, client.ID, int) ([]skeptype.Diff, error)
	Models(context.Context, client.Settings) ([]skeptype.Model, string, error)
	CheckModel(context.Context, client.Settings) error
	Skills(client.Settings) ([]skeptype.Skill, error)
	EnginePID() int
	UI(context.Context, client.ID) (string, error)

	Send(context.Context, client.Prompt) (client.Receipt, error)
	Configure(context.Context, client.ID, client.Settings) error
	ShowCommand(ctx context.Context, id client.ID, line, output string, settings client.Settings) error
	Undo(context.Context, client.ID, client.UndoOptions) (skeptype.Undo, error)
	Redo(context.Context, client.ID, client.RedoOptions) (skeptype.Undo, error)
	Fork(context.Context, client.ID, client.ForkOptions) (client.Receipt, error)
	Rename(client.ID, string) error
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
	m.stopCommands()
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

	isLoading   bool // The session's first snapshot has not come.
	isRewinding bool
	commands    []*shellCommand // the person's own, which are running or waiting to
	switching   modeSwitch

	lastAction chan struct{} // closed when it has ended

	input     input
	chat      transcript
	screens   []screen // over the chat; the last shows
	dialog    *dialog
	offered   *dialog                    // waits for its turn
	deferred  map[client.ApprovalID]bool // put off with Esc
	answering int
}

// notice is the interface's own latest message, such as an error.
type notice struct {
	text     string
	failed   bool
	warnings int // how many have come since the person last typed
}

var restartNotice = notice{text: "The engine was restarted. The work goes on from its last step."}

// warn shows the latest warning, and counts those that it covers.
func (n *notice) warn(warning string) {
	*n = notice{text: "Warning: " + warning, warnings: n.warnings + 1}
	if n.warnings > 1 {
		n.text = fmt.Sprintf("%d warnings (see the calls, or \"skep status\"). The last: %s", n.warnings, warning)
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
	m.stopCommands()
	m.commands, m.switching, m.isRewinding = nil, modeSwitch{}, false
	m.id = id
	m.exists, m.isLoading = exists, exists
	m.snapshot = snapshot{skeptype.Snapshot{Session: &preview}}
	m.feed = subscribe(m.backend, id, skeptype.TopicSession, skeptype.TopicConversation,
		skeptype.TopicApprovals, skeptype.TopicTasks, skeptype.TopicAgents)
	m.stream = stream{}
	m.chat = transcript{}
	m.dialog, m.offered = nil, nil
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
		if msg.String() != "shift+tab" {
			cmd = m.settleMode()
		}
		cmd = tea.Batch(cmd, m.onKey(msg))
	case tea.PasteMsg:
		if m.dialog != nil {
			m.dialog.paste(msg.Content)
		} else if len(m.screens) == 0 {
			m.input.pasteFromOutside(msg.Content, m.now)
		} else if field, isTypist := m.screens[len(m.screens)-1].(typist); isTypist {
			field.typeText(msg.Content)
		}
	}
	return m, cmd
}

func (m *model) onTick(now time.Time) tea.Cmd {
	m.now = now
	m.takeEvents()
	if m.engine.observe(m.backend.EnginePID()) && m.busy() {
		m.notice = restartNotice
	}
	m.offer(m.offered)
	m.syncApprovalDialog()
	cmds := []tea.Cmd{tick(), m.refreshScreen()}
	if m.now.Sub(m.switching.pressed) >= modePause {
		cmds = append(cmds, m.settleMode())
	}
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
	case len(m.screens) > 0:
		return m.onScreenKey(m.screens[len(m.screens)-1], key)
	}
	return m.onChatKey(key)
}

func (m *model) onScreenKey(top screen, key tea.KeyPressMsg) tea.Cmd {
	if field, isTypist := top.(typist); isTypist && field.typeKey(key) {
		return nil
	}
	if name := key.String(); name != "esc" && name != "q" && name != "ctrl+c" && name != "tab" {
		return top.key(m, name)
	}
	m.pop()
	return nil
}

func (m *model) onChatKey(key tea.KeyPressMsg) tea.Cmd {
	name := key.String()
	if m.input.completing(name) {
		return nil
	}
	switch {
	case name == "enter" && !m.input.empty():
		typed := m.input.take()
		m.input.sent = append(m.input.sent, typed)
		return m.submit(typed)
	case name == "ctrl+c" && !m.input.empty():
		m.input.take()
	case name == "shift+tab" && !m.isLoading:
		m.cycleMode()
	case name == "ctrl+r":
		return m.push(m.historyPicker())
	case name == "ctrl+g":
		return m.openEditor()
	case (name == "esc" || name == "ctrl+c") && len(m.commands) > 0:
		m.stopCommands()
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
		edited := m.input.edit(key, m.history, m.now)
		m.input.offerSkills(m.skills)
		return tea.Batch(edited, m.input.indexFiles(m.ctx, m.Session.Cwd))
	}
	return nil
}

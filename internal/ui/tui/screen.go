package tui

import (
	"context"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
)

// screen covers the chat until Esc.
type screen interface {
	view(m *model, height int) []string
	key(m *model, name string) tea.Cmd
	data() *source
}

// source is where a screen gets what the session's own snapshot does not have. Its zero value has nothing.
type source struct {
	// own is a subscription of the screen's own.
	own *ownFeed
	// read returns what reads the data, outside the loop. That is done when the screen opens, and after an action.
	read func(m *model) reader
	// isStale says whether to read again meanwhile. It may be nil.
	isStale func(m *model) bool

	reading bool
	readAt  time.Time
}

// reader returns what puts the data in place, inside the loop.
type reader func(context.Context) (apply func(), err error)

func (s *source) data() *source { return s }

func (m *model) push(s screen) tea.Cmd {
	m.screens = append(m.screens, s)
	return m.reloadScreen()
}

func (m *model) pop() {
	last := len(m.screens) - 1
	if own := m.screens[last].data().own; own != nil {
		own.feed.close()
	}
	m.screens = m.screens[:last]
}

// refreshScreen keeps the screens current, at every tick.
func (m *model) refreshScreen() tea.Cmd {
	const leastPause = 400 * time.Millisecond
	var top source
	for _, s := range m.screens {
		top = *s.data()
		if top.own != nil {
			top.own.takeEvents(m)
		}
	}
	if top.isStale == nil || top.reading || m.now.Sub(top.readAt) < leastPause || !top.isStale(m) {
		return nil
	}
	return m.reloadScreen()
}

func (m *model) reloadScreen() tea.Cmd {
	if len(m.screens) == 0 || m.screens[len(m.screens)-1].data().read == nil {
		return nil
	}
	s := m.screens[len(m.screens)-1].data()
	s.reading = true
	read := s.read(m)
	return func() tea.Msg {
		apply, err := read(m.ctx)
		return applyMsg(func() tea.Cmd {
			s.reading, s.readAt = false, m.now
			if err != nil {
				m.fail(err)
			} else {
				apply()
			}
			return nil
		})
	}
}

func heading(title, keys string, width int) string {
	return spread(bold.Render(" "+text.OneLine(title, 200)),
		faint.Render(strings.TrimPrefix(keys+" · esc back ", " · ")), width)
}

// list is a screen of rows, of which one is chosen.
type list[T any] struct {
	source
	title, keys, empty string
	// items gives the rows as they are now. It reports false until they have been read.
	items  func(m *model) (rows []T, known bool)
	header func(m *model) []string // may be nil
	row    func(m *model, item T, width int) string
	act    func(m *model, key string, item T) tea.Cmd
	// idOf, if it is set, keeps the choice on its row while the rows change places.
	idOf func(T) client.ID

	chosen, first, height int
	chosenID              client.ID
}

// followChoice finds the chosen row again.
func (l *list[T]) followChoice(rows []T) {
	if l.idOf == nil {
		return
	}
	if place := slices.IndexFunc(rows, func(row T) bool { return l.idOf(row) == l.chosenID }); place >= 0 {
		l.chosen = place
	}
}

// choose moves the choice, within the rows.
func (l *list[T]) choose(rows []T, place int) {
	l.chosen = max(min(place, len(rows)-1), 0)
	if l.idOf != nil && len(rows) > 0 {
		l.chosenID = l.idOf(rows[l.chosen])
	}
}

// readWith has the list get its rows by a call.
func (l *list[T]) readWith(read func(context.Context) ([]T, error)) *list[T] {
	var rows []T
	known := false
	l.items = func(*model) ([]T, bool) { return rows, known }
	l.read = func(*model) reader {
		return func(ctx context.Context) (func(), error) {
			next, err := read(ctx)
			return func() { rows, known = next, true }, err
		}
	}
	return l
}

func (l *list[T]) view(m *model, height int) []string {
	lines := []string{heading(l.title, l.keys, m.width)}
	if l.header != nil {
		lines = append(lines, l.header(m)...)
	}
	rows, known := l.items(m)
	if len(rows) == 0 {
		why := "Reading…"
		if known {
			why = l.empty
		}
		return append(lines, "", faint.Render(" "+why))
	}
	l.height = max(height-len(lines), 1)
	l.followChoice(rows)
	l.choose(rows, l.chosen)
	l.first = max(min(l.first, l.chosen), l.chosen-l.height+1)
	for i := l.first; i < min(l.first+l.height, len(rows)); i++ {
		if row := l.row(m, rows[i], m.width-1); i == l.chosen {
			lines = append(lines, selected.Render(pad("▸"+ansi.Strip(row), m.width)))
		} else {
			lines = append(lines, " "+row)
		}
	}
	return lines
}

func (l *list[T]) key(m *model, name string) tea.Cmd {
	rows, _ := l.items(m)
	steps := map[string]int{
		"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -l.height, "pgdown": l.height, "home": -len(rows),
		"end": len(rows),
	}
	l.followChoice(rows)
	l.choose(rows, l.chosen+steps[name])
	if len(rows) == 0 {
		return nil
	}
	return l.act(m, name, rows[l.chosen])
}

// page is a screen of text that scrolls.
type page struct {
	source
	title, keys string
	content     func(m *model) blocks
	act         func(m *model, key string) tea.Cmd // may be nil
	scroller    transcript
}

func (p *page) view(m *model, height int) []string {
	return append([]string{heading(p.title, strings.TrimSuffix("↑↓ scroll · "+p.keys, " · "), m.width), ""},
		p.scroller.view(p.content(m), max(height-2, 0))...)
}

func (p *page) key(m *model, name string) tea.Cmd {
	p.scroller.scroll(name)
	if p.act == nil {
		return nil
	}
	return p.act(m, name)
}

package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/extension/prompt"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm/items"
	"github.com/skep/skep/internal/swarm/pipeline/definition"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// gathering is what a stage that gathers keeps from pass to pass.
type gathering struct {
	room       room
	hasNewRoom bool                // It has been found anew, and has yet to be stored.
	isRoomSure bool                // It has been held against the model's window as that is now.
	jobs       map[wire.Hash]*item // the parts and the groups, by their prompts
	notes      map[*item]note      // of the parts
}

type note struct {
	launches int
	text     string
}

// group is the items of one gathering agent.
type group struct {
	value string // of the column, if the stage gathers by one
	lines []line
}

var errNoShorter = errors.New("the notes on its items are no shorter than those were, so they will never fit the " +
	"model's window: select less, or use a model with a larger one")

// gather makes the jobs of a stage that gathers, once it has all its items.
func (f *flow) gather(ctx context.Context, i int) error {
	s := f.stages[i]
	if !s.hasAllItems || len(s.given) == 0 || s.load.isBlocked() {
		return nil
	}
	if s.gathering.room == (room{}) {
		s.findRoom(ctx, f)
	}
	s.gathered = s.given
	// No earlier stage bounds the first one's items, and a pilot of its one group would be the whole job.
	if limit := f.plan.Limit; i == 0 && s.GroupBy == "" && limit > 0 && limit < len(s.given) {
		s.gathered, s.remaining = s.given[:limit], len(s.given)-limit
	}
	before, missing := s.pass, f.missing(i)
	if err := s.gatherGroups(ctx, f.plan.Limit, missing); err != nil {
		return err
	}
	// A smaller window matters only to what has yet to be done.
	if s.gathering.isRoomSure || s.hasCompleted() || !s.lowerRoom(ctx, f) {
		return nil
	}
	s.pass = before
	return s.gatherGroups(ctx, f.plan.Limit, missing)
}

func (s *stage) gatherGroups(ctx context.Context, limit int, missing string) error {
	groups := s.group(s.gathered)
	s.groups = len(groups)
	for i, g := range groups {
		before := s.pass
		if err := s.reduce(ctx, g, missing); err != nil {
			return err
		}
		if limit > 0 && i >= limit && !slices.ContainsFunc(s.asked[len(before.asked):], s.hasRun) {
			s.pass = before
			s.remaining, s.groups = s.remaining+1, s.groups-1
		}
	}
	return nil
}

func (s *stage) hasCompleted() bool {
	for _, order := range s.orders() {
		if agent, _ := s.swarm.Find(order.Key); agent.Status != skeptype.Completed {
			return false
		}
	}
	return true
}

func (s *stage) group(gathered []*item) (groups []*group) {
	byValue := map[string]*group{}
	for _, it := range gathered {
		value := ""
		if s.GroupBy != "" {
			column, _ := s.GroupColumn(it.columns) // An item without it has failed already.
			value = it.row[column]
		}
		if byValue[value] == nil {
			byValue[value] = &group{value: value}
			groups = append(groups, byValue[value])
		}
		byValue[value].lines = append(byValue[value].lines, lineOf(it))
	}
	return groups
}

// reduce has agents take notes on shares of a group, round after round, until one agent can be given all the notes.
func (s *stage) reduce(ctx context.Context, g *group, missing string) error {
	lines, after := g.lines, missing
	for round := 1; sizeOf(lines) > s.gathering.room.Bytes; round++ {
		notes, state, err := s.takeNotes(ctx, g, lines, round)
		switch {
		case err != nil || state == pending:
			return err
		case state == failed:
			s.missing = append(s.missing, text.OneLine(s.labelOf(g), labelChars))
			return nil
		case sizeOf(notes) > max(s.gathering.room.Bytes, sizeOf(lines)*4/5):
			s.fail(skeptype.ItemFailure{Item: text.OneLine(s.labelOf(g), labelChars), Error: errNoShorter.Error()})
			return nil
		}
		lines, after = notes, "\n\n"+prompt.GatheredNotes(len(g.lines))+missing
	}
	whole := &item{label: s.labelOf(g), count: 1}
	if s.GroupBy != "" {
		whole.columns, whole.row = []string{s.GroupBy}, []string{g.value}
	}
	whole = s.job(whole, &s.options, s.votes(), func() string { return s.fill(g, listOf(lines)) + after })
	if whole.problem != nil {
		s.fail(whole.failure(whole.problem))
	} else {
		s.asked = append(s.asked, whole)
	}
	return nil
}

// takeNotes asks an agent about each share of some lines. It returns their notes once it has them all.
func (s *stage) takeNotes(ctx context.Context, g *group, lines []line, round int) (notes []line, _ state, _ error) {
	// These agents have no tools, so the task's effects are left to the last one.
	options := &subagent.Options{
		Type: s.Type, Model: s.Model, Timeout: s.Timeout, Pool: s.options.Pool, ParentCall: s.options.ParentCall, NoTools: true,
	}
	task, most := s.fill(g, "[the items]"), s.gathering.room.noteChars()
	all := decided // It is pending while any part is, and then failed if any has.
	for i, share := range divide(lines, s.gathering.room.Bytes) {
		label := fmt.Sprintf("%s: round %d, part %d", s.labelOf(g), round, i+1)
		part := s.job(&item{label: label}, options, 1, func() string { return prompt.GatherPart(task, listOf(share), most) })
		if part.problem != nil {
			s.fail(part.failure(part.problem))
			return nil, failed, nil //nolint:nilerr // it is the group's failure, and no fault of the flow
		}
		s.parts = append(s.parts, part)
		if err := s.decide(ctx, part); err != nil {
			return nil, all, err
		}
		if part.decision.state != decided {
			if all != pending {
				all = part.decision.state
			}
			continue
		}
		said, err := s.noteOf(part)
		if err != nil {
			return nil, all, err
		}
		notes = append(notes, lineOfNotes(share, said))
	}
	return notes, all, nil
}

func (s *stage) noteOf(part *item) (string, error) {
	launches := part.decision.standings[0].Launches
	if s.gathering.notes[part].launches != launches {
		agent, err := s.report(part)
		if err != nil {
			return "", err
		}
		s.gathering.notes[part] = note{launches, agent.Output}
	}
	return s.gathering.notes[part].text, nil
}

// job finds the item that puts a prompt to some agents, or else makes that of a fresh one.
func (s *stage) job(fresh *item, options *subagent.Options, votes int, write func() string) *item {
	if s.gathering.jobs == nil {
		s.gathering.jobs, s.gathering.notes = map[wire.Hash]*item{}, map[*item]note{}
	}
	hash := wire.HashOf(write(), strings.Join(fresh.row, ""))
	if s.gathering.jobs[hash] == nil {
		fresh.problem = s.order(fresh, options, votes, write)
		s.gathering.jobs[hash] = fresh
	}
	return s.gathering.jobs[hash]
}

func (s *stage) labelOf(g *group) string {
	if s.GroupBy == "" {
		return "all the items"
	}
	return cmp.Or(strings.TrimSpace(g.value), "no "+s.GroupBy)
}

// fill puts some text in the template, for a group's items.
func (s *stage) fill(g *group, gathered string) string {
	columns, row := []string{definition.ItemsName}, []string{gathered}
	if s.GroupBy != "" {
		columns, row = append(columns, s.GroupBy), append(row, g.value)
	}
	bound, _ := items.Template(s.Template).Bind(columns) // It was checked with the file.
	return bound.Prompt(row, config.MaxPromptBytes)
}

// missing tells the agents of a stage what they have not been given. It has no causes, since another try may fail in
// other words, and the same items would then be gathered again.
func (f *flow) missing(upTo int) string {
	const named = 10
	var lacks []string
	for _, s := range f.stages[:upTo+1] {
		if len(s.missing) > 0 {
			var labels []string
			for _, label := range s.missing {
				labels = append(labels, text.JSON(text.Clip(label, 80), ""))
			}
			lacks = append(lacks, fmt.Sprintf("In stage %s, %s failed: %s.", s.Name, text.Plural(len(labels), "item"),
				text.Some(labels, named)))
		}
		if s.remaining > 0 {
			noun := "item"
			if s.GroupBy != "" {
				noun = "group"
			}
			lacks = append(lacks, fmt.Sprintf("In stage %s, a pilot left out %s.", s.Name, text.Plural(s.remaining, noun)))
		}
	}
	if len(lacks) == 0 {
		return ""
	}
	return "\n\n" + prompt.Missing(strings.Join(lacks, " "))
}

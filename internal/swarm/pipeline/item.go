package pipeline

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/extension/agenttype"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/swarm/items"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// labelChars is enough to know an item by.
const labelChars = 200

// item is one thing that a stage is given, or that it puts to its agents. Items that are identical are one.
type item struct {
	value   json.RawMessage
	columns []string // nil for a plain item
	row     []string
	label   string
	// source is the first agent whose result it was selected from.
	source skeptype.ID
	// problem says why the stage cannot take it.
	problem error
	// count is how often it was selected, as of the latest pass.
	count int

	orders    []*swarm.Order // one for each vote
	decision  decision
	selection selection
}

// intern finds the stage's item for a value, or makes it.
func (s *stage) intern(value json.RawMessage, source skeptype.ID) *item {
	hash := wire.HashOf(value)
	if s.known[hash] == nil {
		it := &item{value: value, source: source}
		it.problem = s.prepare(it)
		it.label = cmp.Or(it.label, text.OneLine(items.Cell(value), labelChars), string(value))
		s.known[hash], s.load.bytes = it, s.load.bytes+len(value)+bytesAroundItem
	}
	return s.known[hash]
}

// prepare reads an item's cells, and makes the orders for its agents unless it is to be gathered.
func (s *stage) prepare(it *item) error {
	if written := string(it.value); written == "true" || written == "false" {
		return fmt.Errorf("select gives %s, which is no item. To filter, write select(CONDITION) | .fields", written)
	} else if len(written) > items.MaxItemBytes {
		return fmt.Errorf("the item is over %d MB: select less", items.MaxItemBytes>>20)
	}
	for _, member := range items.ObjectOf(it.value) {
		it.columns, it.row = append(it.columns, member.Name), append(it.row, items.Cell(member.Value))
	}
	if s.GroupBy != "" {
		_, err := s.GroupColumn(it.columns)
		return err
	} else if s.Gather {
		return nil
	}
	cells := it.row
	if it.columns == nil {
		cells = []string{items.Cell(it.value)}
	}
	template := items.Template(s.Template)
	bound, err := template.Bind(it.columns)
	switch {
	case err != nil && it.value[0] == '[':
		return errors.New("select gives a list, which has no columns: end it with [] for its elements")
	case err != nil && it.columns == nil && template.WantsColumns():
		return fmt.Errorf("the template has {{%s}}, and the item has no columns: select an object",
			text.OneLine(template.Names()[0], 60))
	case err != nil:
		return err
	}
	if it.label = bound.Label(cells); it.label == "" {
		return errors.New("the item has nothing for the template: leave such items out with select")
	}
	return s.order(it, &s.options, s.votes(), func() string { return bound.Prompt(cells, config.MaxPromptBytes) })
}

// order asks some agents for an item. Each is known by all that would make its answer another.
func (s *stage) order(it *item, options *subagent.Options, votes int, prompt func() string) error {
	written := prompt()
	if len(written) > config.MaxPromptBytes {
		return fmt.Errorf("its prompt is over %d MB: select less", config.MaxPromptBytes>>20)
	}
	if !s.Gather { // What is gathered has been counted as items.
		s.load.bytes += len(written)
	}
	job := wire.HashOf(written, string(agenttype.Normal(options.Type)), options.Model, strconv.FormatBool(options.Worktree))
	terms := wire.HashOf(string(s.terms), strings.Join(it.columns, "\x00"), strings.Join(it.row, "\x00"))
	for vote := range votes {
		it.orders = append(it.orders, &swarm.Order{
			Key: wire.HashOf(string(job), strconv.Itoa(vote)), Terms: terms, Options: options, Columns: it.columns,
			Job: func() swarm.Job { return swarm.Job{Item: it.label, Prompt: prompt(), Row: it.row} },
		})
	}
	return nil
}

// inputItems makes the results that the first stage selects from, as if agents had given them.
func inputItems(list items.List) (all []*item) {
	for _, plain := range list.Items {
		all = append(all, &item{value: json.RawMessage(text.JSON(plain, "")), label: plain, count: 1})
	}
	for _, row := range list.Rows {
		var object items.Object
		for i, column := range list.Columns {
			object = object.With(column, row[i])
		}
		written := object.String()
		all = append(all, &item{value: json.RawMessage(written), columns: list.Columns, row: row, label: written, count: 1})
	}
	for _, it := range all {
		it.decision.state = decided
	}
	return all
}

func (it *item) failure(cause error) skeptype.ItemFailure {
	return skeptype.ItemFailure{Item: text.OneLine(it.label, labelChars), AgentID: it.source, Error: cause.Error()}
}

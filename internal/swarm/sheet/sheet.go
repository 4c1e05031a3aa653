// Package sheet writes a swarm's results beside its input, as CSV or JSON Lines.
package sheet

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/skep/skep/internal/swarm/items"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Check refuses a path that results cannot be written to.
func Check(path string) error {
	if !slices.Contains([]string{".csv", ".jsonl", ".ndjson"}, strings.ToLower(filepath.Ext(path))) {
		return wire.Invalidf("%s must end in .jsonl or .csv, which picks the format", path)
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() ||
		unix.Access(filepath.Dir(path), unix.W_OK) != nil {
		return wire.Invalidf("cannot write %s: name a plain file, in a folder that exists and that you may write to",
			path)
	}
	return nil
}

// ErrNewColumn means that the agents changed while the CSV was being written, and its heading lacks a column.
var ErrNewColumn = errors.New("an agent has added a column")

// Write writes a row for each agent, in the format that the path names. columns are those of the input.
// It holds one row at a time, so for CSV it goes through the agents twice: the first time, to find the heading.
func Write(to io.Writer, path string, columns []string, agents iter.Seq[skeptype.SwarmAgent]) error {
	if strings.EqualFold(filepath.Ext(path), ".csv") {
		return writeCSV(to, columns, agents)
	}
	for agent := range agents {
		row := append(rowOf(columns, agent), costOf(columns, agent.Usage)...)
		if _, err := io.WriteString(to, row.String()+"\n"); err != nil {
			return err
		}
	}
	return nil
}

func writeCSV(to io.Writer, columns []string, agents iter.Seq[skeptype.SwarmAgent]) error {
	head := heading{columns: columns, main: map[string]int{}, costs: map[string]int{}}
	head.extend(skeptype.SwarmAgent{}) // Even an empty swarm has these columns.
	for agent := range agents {
		head.extend(agent)
	}
	places := head.places()
	writer, cells := csv.NewWriter(to), make([]string, len(places))
	for name, place := range places {
		cells[place] = escapeFormula(name)
	}
	_ = writer.Write(cells) // The writer keeps its first error.
	for agent := range agents {
		row, hasGrown := head.extend(agent)
		if hasGrown {
			return ErrNewColumn
		}
		clear(cells)
		for _, member := range row {
			if place, known := places[member.Name]; known {
				cells[place] = escapeFormula(items.Cell(member.Value))
			}
		}
		if err := writer.Write(cells); err != nil {
			return err
		}
	}
	writer.Flush()
	return writer.Error()
}

// heading numbers a CSV's columns in the order in which they are first met.
type heading struct {
	columns     []string // of the input
	main, costs map[string]int
}

// extend makes room for an agent's row, and returns that row.
func (h heading) extend(agent skeptype.SwarmAgent) (row items.Object, hasGrown bool) {
	add := func(places map[string]int, cells items.Object) {
		for _, member := range cells {
			if _, known := places[member.Name]; !known && len(places) < len(h.columns)+maxOwnColumns {
				places[member.Name], hasGrown = len(places), true
			}
		}
		row = append(row, cells...)
	}
	add(h.main, flatRowOf(h.columns, agent))
	add(h.costs, costOf(h.columns, agent.Usage))
	return row, hasGrown
}

// places puts the costs last, so that a price moves no other column.
func (h heading) places() map[string]int {
	places := maps.Clone(h.main)
	for name, place := range h.costs {
		places[name] = len(h.main) + place
	}
	return places
}

// flatRowOf also gives each field of the agent's data a column.
func flatRowOf(columns []string, agent skeptype.SwarmAgent) items.Object {
	row := rowOf(columns, agent)
	for _, member := range items.ObjectOf(agent.Data) {
		row = append(row, items.Member{Name: "data." + member.Name, Value: member.Value})
	}
	return row
}

// maxOwnColumns bounds those that answers can add. The data column has the rest.
const maxOwnColumns = 200

func rowOf(columns []string, agent skeptype.SwarmAgent) (row items.Object) {
	for _, column := range columns {
		row = row.With(column, agent.Fields[column])
	}
	add := func(name string, value json.RawMessage) {
		row = append(row, items.Member{Name: ownName(columns, name), Value: value})
	}
	addText := func(name, value string) { add(name, items.Object{}.With(name, value)[0].Value) }
	add("index", strconv.AppendInt(nil, int64(agent.Index), 10))
	addText("item", agent.Item)
	addText("agent_id", string(agent.AgentID))
	addText("status", string(agent.Status))
	addText("output", agent.Output)
	addText("error", agent.Error)
	add("tokens_used", strconv.AppendInt(nil, int64(agent.TokensUsed), 10))
	if agent.Data != nil {
		add("data", agent.Data)
	}
	if agent.Count > 1 {
		add("count", strconv.AppendInt(nil, int64(agent.Count), 10))
	}
	if agent.Votes != nil {
		add("votes", json.RawMessage(text.JSON(agent.Votes, "")))
	}
	if agent.RefusedCalls > 0 {
		add("refused_calls", strconv.AppendInt(nil, int64(agent.RefusedCalls), 10))
	}
	if agent.Branch != "" {
		addText("branch", agent.Branch)
		addText("diffstat", agent.Diffstat)
	}
	return row
}

// ownName keeps one of skep's columns apart from those of the input.
func ownName(columns []string, name string) string {
	for slices.ContainsFunc(columns, func(column string) bool { return strings.EqualFold(column, name) }) {
		name = "skep_" + name
	}
	return name
}

// costOf has nothing where the cost is not known.
func costOf(columns []string, usage skeptype.Usage) (row items.Object) {
	add := func(name string, amount float64) {
		written := strconv.AppendFloat(nil, math.Round(amount*1e9)/1e9, 'f', -1, 64)
		row = append(row, items.Member{Name: ownName(columns, name), Value: written})
	}
	if usage.PricedTokens > 0 {
		add("cost", usage.Cost)
	}
	if usage.CostUSD > 0 {
		add("cost_usd", usage.CostUSD)
	}
	return row
}

var (
	formula = regexp.MustCompile(`^[\s\p{Z}]*[=+\-@＝＋－＠]|^[\t\r]`)
	number  = regexp.MustCompile(`^-\d+(\.\d+)?$`)
)

// escapeFormula keeps a spreadsheet from taking a cell for a formula.
func escapeFormula(cell string) string {
	if formula.MatchString(cell) && !number.MatchString(cell) {
		return "'" + cell
	}
	return cell
}

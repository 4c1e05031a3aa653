// Package sheet writes a swarm's results beside its input, as CSV or JSON Lines.
package sheet

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/skep/skep/internal/swarm/items"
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

// Encode has a row for each agent, in the format that the path names. columns are those of the input.
func Encode(path string, columns []string, agents []skeptype.SwarmAgent) []byte {
	var encoded bytes.Buffer
	if !strings.EqualFold(filepath.Ext(path), ".csv") {
		for _, agent := range agents {
			encoded.WriteString(append(rowOf(columns, agent), costOf(columns, agent.Usage)...).String() + "\n")
		}
		return encoded.Bytes()
	}
	var heading []string
	place, rows := map[string]int{}, make([]map[int]string, len(agents)+1)
	fill := func(i int, row items.Object, mostColumns int) {
		for _, member := range row {
			if _, known := place[member.Name]; !known && len(heading) < mostColumns {
				place[member.Name] = len(heading)
				heading = append(heading, escapeFormula(member.Name))
			}
			if column, known := place[member.Name]; known {
				rows[i][column] = escapeFormula(items.Cell(member.Value))
			}
		}
	}
	// The blank first agent gives even an empty swarm its heading.
	for i, agent := range append([]skeptype.SwarmAgent{{}}, agents...) {
		rows[i] = map[int]string{}
		row := rowOf(columns, agent)
		for _, member := range items.ObjectOf(agent.Data) {
			row = append(row, items.Member{Name: "data." + member.Name, Value: member.Value})
		}
		fill(i, row, len(columns)+maxOwnColumns)
	}
	for i, agent := range agents { // These come last, so that a price moves no other column.
		fill(i+1, costOf(columns, agent.Usage), math.MaxInt)
	}
	writer := csv.NewWriter(&encoded)
	_ = writer.Write(heading)
	for _, row := range rows[1:] {
		cells := make([]string, len(heading))
		for column, cell := range row {
			cells[column] = cell
		}
		_ = writer.Write(cells)
	}
	writer.Flush()
	return encoded.Bytes()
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

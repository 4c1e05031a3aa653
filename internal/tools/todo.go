package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/tools/nearmiss"
	"github.com/skep/skep/internal/wire"
)

type todoStatus string

const (
	todoPending    todoStatus = "pending"
	todoInProgress todoStatus = "in_progress"
	todoDone       todoStatus = "done"
)

var todoMarks = map[todoStatus]string{todoPending: "[ ]", todoInProgress: "[>]", todoDone: "[x]"}

type todoArgs struct {
	Todos []struct {
		Title  string     `json:"title"`
		Status todoStatus `json:"status"`
	} `json:"todos"`
}

// The list needs no storage: the newest call in the conversation is the list.
var todo = tool[todoArgs]{
	definition: definition{name: "todo", parameters: schemaOf[todoArgs](nil)},
	traits: func(a todoArgs) callTraits {
		done, current := 0, ""
		for _, item := range a.Todos {
			if item.Status == todoDone {
				done++
			} else if item.Status == todoInProgress && current == "" {
				current = ", now: " + item.Title
			}
		}
		return callTraits{
			summary: fmt.Sprintf("%d of %d done%s", done, len(a.Todos), current), quick: true, readOnly: true,
		}
	},
	run: func(_ context.Context, _ *Invocation, a todoArgs) (Result, error) {
		list, err := a.show()
		return Result{Text: "The list is now:\n" + list}, err
	},
}

func (a todoArgs) show() (string, error) {
	var lines []string
	for i, item := range a.Todos {
		if todoMarks[item.Status] == "" || strings.TrimSpace(item.Title) == "" {
			return "", wire.Invalidf("the item at index %d needs a title, and a status of pending, in_progress or done", i)
		}
		lines = append(lines, todoMarks[item.Status]+" "+text.OneLine(item.Title, 200))
	}
	return cmp.Or(strings.Join(lines, "\n"), "(empty)"), nil
}

// TodoList is the newest to-do list in a history. It is empty if there is none.
func (Dispatcher) TodoList(history []model.Exchange) string {
	for _, exchange := range slices.Backward(history) {
		for position, call := range slices.Backward(exchange.Calls()) {
			if call, _ = nearmiss.Translate(call); call.Name != todo.name || exchange.Result(position).IsError {
				continue
			}
			a, _ := decodeArguments[todoArgs](todo.parameters, call.Arguments) // The call has succeeded.
			list, _ := a.show()
			return list
		}
	}
	return ""
}

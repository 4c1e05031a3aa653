package tools

import (
	"context"
	"fmt"
	"strings"

	"github.com/skep/skep/internal/sys/text"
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
		Title  string     `json:"title" jsonschema:"The step, in a few words."`
		Status todoStatus `json:"status"`
	} `json:"todos" jsonschema:"The whole list, in order."`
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
		lines := []string{"The list is now:"}
		for i, item := range a.Todos {
			if todoMarks[item.Status] == "" || strings.TrimSpace(item.Title) == "" {
				return Result{},
					wire.Invalidf("the item at index %d needs a title, and a status of pending, in_progress or done", i)
			}
			lines = append(lines, todoMarks[item.Status]+" "+text.OneLine(item.Title, 200))
		}
		return Result{Text: strings.Join(lines, "\n")}, nil
	},
}

package tui

import (
	"context"
	"fmt"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/ui/bill"
	"github.com/skep/skep/skeptype"
)

// checkTime bounds the check of a model, whose endpoint may queue a call for long.
const checkTime = 2 * time.Minute

func (m *model) modelCommand(name string) tea.Cmd {
	if name != "" {
		return m.chooseModel(name)
	}
	var warning string
	models := (&list[skeptype.Model]{
		title: "Model: " + m.Session.Model, keys: "enter checks and uses it", row: modelRow,
		empty: "No known model has that name. Enter tries it as it is.",
		act:   onEnter(func(m *model, chosen skeptype.Model) tea.Cmd { return m.chooseModel(chosen.Name) }),
	}).readWith(func(ctx context.Context) (known []skeptype.Model, err error) {
		known, warning, err = m.backend.Models(ctx, client.Settings{})
		return known, err
	})
	all := models.items
	models.header = func(m *model) []string {
		columns := faint.Render(spread("   prices are for a million tokens", modelColumns("window", "input", "cached", "output"), m.width))
		if _, known := all(m); known && warning != "" {
			return []string{faint.Render(cell(" Warning: "+warning, m.width)), columns}
		}
		return []string{columns}
	}
	picker := newPicker(models, func(known skeptype.Model) string { return known.Name })
	picker.pickQuery = func(m *model, typed string) tea.Cmd {
		m.pop()
		return m.chooseModel(typed)
	}
	return m.push(picker)
}

func modelColumns(window, input, cached, output string) string {
	return fmt.Sprintf("%7s %8s %8s %8s ", window, input, cached, output)
}

func modelRow(m *model, known skeptype.Model, width int) string {
	mark, window, prices := "  ", "?", bill.Rates(known.Price)
	if known.Name == m.Session.Model {
		mark = good.Render("● ")
	}
	if known.ContextWindow > 0 {
		window = strings.Replace(formatTokens(known.ContextWindow), ".0", "", 1)
	}
	return spread(mark+text.OneLine(known.Name, 200), modelColumns(window, prices[0], prices[1], prices[2]), width)
}

// chooseModel changes the model once it has made a tool call, so that a typo is found now and not at the next prompt.
func (m *model) chooseModel(name string) tea.Cmd {
	use := func(string) tea.Cmd {
		return m.configure(client.Settings{Model: name}, "The model is "+name+" from the next step on.")
	}
	type verdict struct{ problem error }
	check := func(ctx context.Context) (verdict, error) {
		ctx, cancel := context.WithTimeout(ctx, checkTime)
		defer cancel()
		return verdict{m.backend.CheckModel(ctx, client.Settings{Model: name})}, nil
	}
	return query(m, "Checking "+name+" with one tool call…", check, func(found verdict) tea.Cmd {
		if found.problem == nil {
			return use("")
		}
		m.offer(&dialog{
			title: name + " did not pass the check", body: text.Clip(found.problem.Error(), 1000),
			choices: []choice{
				{key: "k", label: "Keep " + m.Session.Model, pick: func(string) tea.Cmd { return nil }},
				{key: "u", label: "Use it all the same", pick: use},
			},
		})
		return nil
	})
}

package nearmiss

import (
	"strings"

	"github.com/skep/skep/internal/wire"
)

var todoStates = map[string]string{
	"completed": "done", "complete": "done", "finished": "done", "todo": "pending", "notstarted": "pending",
	"doing": "in_progress",
}

func reshapeTodo(c *translation) error {
	return c.eachIn("todos", func(item Arguments) error {
		item.drop("activeForm", "id", "priority")
		if status := todoStates[Fold(item.text("status"))]; status != "" {
			item["status"] = encode(status)
		}
		return item.rename(names{"title": "content step text task"})
	})
}

func refuseCrontab(c *translation) error {
	if c.Arguments["cron"] == nil {
		return nil
	}
	return wire.Invalidf(`there is no argument "cron": give schedule_type "recurring" with an rrule such as ` +
		`FREQ=DAILY;BYHOUR=9;BYMINUTE=0, or schedule_type "once" with scheduled_at`)
}

// reshapeQuestion takes a list of one question, and options that are objects.
func reshapeQuestion(c *translation) error {
	if questions, _ := List(c.Arguments["questions"]); len(questions) > 1 {
		return wire.Invalidf(`ask_user takes one "question", with a list of strings as "options": make a call for each`)
	} else if len(questions) == 1 && len(c.Arguments) == 1 {
		c.drop("questions")
		if err := c.Parse(string(questions[0])); err != nil {
			return err
		}
	}
	// An answer is free text, so the person can name several options in any case.
	c.drop("header", "id", "multiSelect", "multi_select")
	options, isList := List(c.Arguments["options"])
	for i, written := range options {
		var option Arguments
		if option.Parse(string(written)) == nil && option.text("label") != "" {
			options[i] = encode(strings.TrimSuffix(option.text("label")+": "+option.text("description"), ": "))
		}
	}
	if isList {
		c.Arguments["options"] = encode(options)
	}
	return nil
}

package tools

import (
	"context"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

const shownPromptChars = 2000

var cronList = tool[wire.None]{
	definition: definition{name: "cron_list", audience: leadOnly, parameters: schemaOf[wire.None](nil)},
	traits:     func(wire.None) callTraits { return callTraits{readOnly: true} },
	run: func(ctx context.Context, in *Invocation, _ wire.None) (Result, error) {
		crons, err := in.crons().List(ctx)
		if err != nil {
			return Result{}, err
		}
		return shorten(in, crons, func(path string, room int) string {
			short := shortCrons{FullResult: path}
			for _, c := range crons {
				short.Crons = append(short.Crons, listedCron{
					ID: c.ID, Status: c.Status, Prompt: text.Head(c.Prompt, room), RRule: text.Head(c.RRule, room),
				})
			}
			return text.JSON(short, "")
		})
	},
}

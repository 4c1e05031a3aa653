package prompt

import (
	"fmt"
	"strings"
	"time"

	"github.com/skep/skep/skeptype"
)

// Fire is added to the prompt of a cron's fire.
func Fire(now time.Time) string { return fmt.Sprintf(page("fire"), now.Format("15:04 MST")) }

// NothingNew is the line by which a fire declares that its answer need not be sent.
const NothingNew = "NOTHING NEW"

// PastFire is an earlier fire of the same cron.
type PastFire struct {
	Time          time.Time
	Status        skeptype.Status
	Answer, Error string
}

// FireBriefing is what a fire is told of its cron. Each part may be empty.
type FireBriefing struct {
	// StandsFor is the time that it was due, if that is long past.
	StandsFor time.Time
	Last      *PastFire
	// LastNews is the last fire that had something new, if Last had not.
	LastNews       *PastFire
	MayBeQuiet     bool // It may declare that there is nothing new.
	Schema, Verify string
}

const fireTime = "Monday 2006-01-02 15:04 MST"

func (b FireBriefing) String() string {
	var parts []string
	if !b.StandsFor.IsZero() {
		parts = append(parts, "This fire was due on "+b.StandsFor.Format(fireTime)+".")
	}
	if b.Last != nil {
		parts = append(parts, fmt.Sprintf("The last fire was on %s, and its status is %s.%s%s",
			b.Last.Time.Format(fireTime), b.Last.Status, quote("error", b.Last.Error), quote("answer", b.Last.Answer)))
	}
	if b.LastNews != nil {
		parts = append(parts, "The last with anything new was on "+b.LastNews.Time.Format(fireTime)+"."+
			quote("answer", b.LastNews.Answer))
	}
	if b.MayBeQuiet {
		parts = append(parts, "The reader wants to hear only of changes. Do the task afresh. If nothing that matters has "+
			"changed since then, end your answer with a line that says only "+NothingNew+", and it will not be sent.")
	}
	if b.Verify != "" {
		parts = append(parts, "When you answer, this command is run, and the fire has failed unless it passes:\n"+b.Verify)
	}
	if b.Schema != "" {
		parts = append(parts, askForJSON+b.Schema)
		if b.Last != nil {
			parts = append(parts, "Where the facts are as they were, keep the words and the order of the last answer.")
		}
	}
	return strings.Join(parts, "\n\n")
}

func quote(tag, content string) string {
	if content == "" {
		return ""
	}
	return fmt.Sprintf("\n<%s>\n%s\n</%[1]s>", tag, content)
}

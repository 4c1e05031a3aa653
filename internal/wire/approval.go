package wire

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/skep/skep/skeptype"
)

// ApprovalOf names the approval of an agent's nth call.
func ApprovalOf(agent skeptype.ID, call int) skeptype.ApprovalID {
	return skeptype.ApprovalID(string(agent) + ".q" + strconv.Itoa(call))
}

// Asker is the agent whose call an approval is for.
func Asker(id skeptype.ApprovalID) skeptype.ID { return Parent(skeptype.ID(id)) }

// ApprovalWait tells a workflow to wait for a Decision, and then to make the call again.
type ApprovalWait struct {
	Lapses time.Time `json:"lapses,omitzero"`
	// Ahead has the numbers of the reply's later calls that now wait for a person too.
	Ahead []int `json:"ahead,omitempty"`
}

// Decision is a person's answer to an approval, and the argument of UpdateAnswer.
type Decision struct {
	Call   int    `json:"call"`
	Allow  bool   `json:"allow"`
	Text   string `json:"text,omitempty"`  // a question's answer, or the reason for a denial
	Shown  Hash   `json:"shown,omitempty"` // what the person saw
	Lapsed bool   `json:"lapsed,omitempty"`
}

// Denies reports whether there is a decision, and it is no.
func (d *Decision) Denies() bool { return d != nil && !d.Allow }

var diffContext = regexp.MustCompile(`(?m)^(@@ [-+\d, ]+ @@| .*|\\ No newline.*)$\n?`)

// DigestDetail hashes what a person is shown. Of a diff it takes only the files and the lines that change, so that an
// approved edit still stands when an earlier one has moved it, or changed a line beside it.
func DigestDetail(detail string) Hash {
	if strings.HasPrefix(detail, "--- ") {
		detail = diffContext.ReplaceAllString(detail, "")
	}
	return HashOf(detail)
}

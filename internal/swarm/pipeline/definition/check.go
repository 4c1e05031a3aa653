package definition

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/skep/skep/internal/swarm/items"
	"github.com/skep/skep/internal/sys/text"
)

// A stage's name ends the id of its swarm, beside that of the pipeline's session.
var stageName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,31}$`)

// checkStage finds what is wrong between the keys of a stage, and between it and the earlier ones.
func (l *loader) checkStage(s Stage) error {
	fault := func(key Key, format string, args ...any) error {
		return lineError{s.Line(key), fmt.Errorf(format, args...)}
	}
	namesake := slices.IndexFunc(l.Stages, func(other Stage) bool { return strings.EqualFold(other.Name, s.Name) })
	switch {
	case !stageName.MatchString(s.Name) || strings.EqualFold(s.Name, "session"):
		return fault(KeyName, `%q cannot name a stage: use up to 32 letters, digits, - and _, starting with a letter, `+
			`and not "session"`, text.OneLine(s.Name, 60))
	case namesake >= 0:
		return fault(KeyName, "the stage in line %d is named %s too: rename one", l.Stages[namesake].Line(KeyName), s.Name)
	case s.VoteOn != "" && s.Votes == 0:
		return fault("vote_on", "vote_on says what the votes are on: give votes too")
	case s.Votes > 1 && s.VoteOn == "" && s.Schema == "":
		return fault("votes", "the votes are on .data, which needs a schema: give one, or vote_on")
	case s.Setup != "" && !s.Worktree:
		return fault(KeySetup, "setup prepares each agent's worktree: give worktree: true too")
	case len(s.Copy) > 0 && !s.Worktree:
		return fault(KeyCopy, "copy prepares each agent's worktree: give worktree: true too")
	}
	if err := s.checkTemplate(); err != nil {
		return lineError{s.Line(KeyTemplate), err}
	}
	return nil
}

func (s Stage) checkTemplate() error {
	template := items.Template(s.Template)
	if !s.Gather {
		if len(template.Names()) == 0 {
			return fmt.Errorf("the template has no %s, nor a column's name in such braces: put it where each item belongs",
				items.Placeholder)
		}
		return nil
	}
	if !template.Uses(ItemsName) {
		return fmt.Errorf("the template has no {{%s}}: put it where the gathered items belong", ItemsName)
	}
	if items.SameName(s.GroupBy, ItemsName) {
		return fmt.Errorf("{{%s}} stands for the gathered items: give the column another name with select", ItemsName)
	}
	for _, name := range template.Names() {
		if !items.SameName(name, ItemsName) && !items.SameName(name, s.GroupBy) {
			return fmt.Errorf("the template has {{%s}}, and a gathering agent has only {{%s}} and the column that it "+
				"gathers by", text.OneLine(name, 60), ItemsName)
		}
	}
	return nil
}

// checkColumns holds each stage to the columns that it will be given, as far as those follow from the file.
func (l *loader) checkColumns() error {
	columns, areKnown := l.Items.Columns, len(l.Items.Items)+len(l.Items.Rows) > 0
	for i, s := range l.Stages {
		if i > 0 {
			columns = passedOn(columns)
		}
		areKnown = areKnown && s.Select == ""
		if err := s.checkFits(columns); areKnown && err != nil {
			return err
		}
		if s.Gather {
			columns, areKnown = nil, true
		}
		if s.GroupBy != "" {
			columns = []string{s.GroupBy}
		}
	}
	return nil
}

// passedOn has the columns that the default selection makes of an item's own.
func passedOn(columns []string) []string {
	if columns == nil {
		columns = []string{"item"}
	}
	if slices.Contains(columns, "output") {
		return columns
	}
	return append(slices.Clip(columns), "output")
}

func (s Stage) checkFits(columns []string) error {
	if s.GroupBy != "" {
		if _, err := s.GroupColumn(columns); err != nil {
			return lineError{s.Line("gather"), err}
		}
	} else if _, err := items.Template(s.Template).Bind(columns); err != nil && !s.Gather {
		return lineError{s.Line(KeyTemplate), err}
	}
	return nil
}

// GroupColumn finds the column that the stage gathers by.
func (s Stage) GroupColumn(columns []string) (int, error) {
	if i := slices.IndexFunc(columns, func(name string) bool { return items.SameName(name, s.GroupBy) }); i >= 0 {
		return i, nil
	}
	if len(columns) == 0 {
		return 0, errors.New("the stage gathers by a column, and its items have none: select objects")
	}
	return 0, fmt.Errorf("the stage gathers by %s, and the columns are: %s", text.OneLine(s.GroupBy, 60),
		text.OneLine(strings.Join(columns, ", "), 400))
}

var readsData = regexp.MustCompile(`(^|[^\w\])"])\.data\b`)

// Doubts says what is likely to be a mistake, though it may be meant.
func (p Pipeline) Doubts() (doubts []string) {
	doubt := func(s Stage, key Key, expression string, hasSchema bool) {
		if !hasSchema && readsData.MatchString(expression) {
			doubts = append(doubts, fmt.Sprintf("In line %d of %s, %s reads .data, which only a stage with a schema gives.",
				s.Line(key), p.File, key))
		}
	}
	for i, s := range p.Stages {
		doubt(s, "select", s.Select, i > 0 && p.Stages[i-1].Schema != "")
		doubt(s, "vote_on", s.VoteOn, s.Schema != "")
	}
	return doubts
}

package snapshot

import (
	"regexp"
	"slices"
	"strings"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire/rule"
)

// lasting matches the well-known commands that change git's own state, or something on another machine.
var lasting = regexp.MustCompile(`^(sudo )?(\S*/)?(` + strings.Join([]string{
	`git( -[Cc] \S+| --\S+)* (push|pull|commit|merge|rebase|reset|checkout|switch|cherry-pick|revert|am|add|rm|mv|init|` +
		`stash( (push|pop|drop|clear|save|-\S+)|$)|(branch|tag) (-[dDmMfa] )?[^- ]\S*|worktree (add|remove))`,
	`(gh|glab) \S+ (create|merge|close|comment|edit|delete|review|run|upload)`,
	`(npm|pnpm|yarn|cargo|poetry|uv) publish|twine upload|(docker|podman|gem) push`,
	`kubectl (apply|create|delete|patch|scale|rollout)|helm (install|upgrade|uninstall)|(terraform|tofu) (apply|destroy)`,
	`curl( .*)? (-X ?(POST|PUT|PATCH|DELETE)|-d|-F|-T|--data\S*|--json)`,
	`ssh|scp|sftp|mail|sendmail|crontab`,
}, "|") + `)( |$)`)

// LastingIn names the parts of a command line that no undo takes back. It can only know the usual ones.
func LastingIn(line string) (names []string) {
	script, _ := rule.Parse(line) // Bash runs nothing of a line that it cannot read.
	for _, command := range script.Commands {
		words := strings.Join(command.Words, " ")
		switch shown := "`" + text.OneLine(strings.ReplaceAll(words, rule.Unknown, "…"), 80) + "`"; {
		case !lasting.MatchString(words):
		case command.Words[0] == "git" && !slices.Contains(command.Words, "push"): // Its changes to files are undone.
			names = append(names, "what "+shown+" did to git's index, stash or branches")
		default:
			names = append(names, "the command "+shown)
		}
	}
	return slices.Compact(names)
}

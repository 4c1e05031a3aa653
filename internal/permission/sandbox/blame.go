package sandbox

import (
	"regexp"
	"slices"
	"strings"
)

var (
	denial = regexp.MustCompile(`(?i)permission denied|not permitted|access (is )?denied|AccessDenied|\bE(ACCES|PERM)\b|` +
		`read-?only (file ?system|database)|not writ(e?)able|no new privileges|unable to (open database|write)`)
	// A program that cannot read its key often says only that it has none.
	hiddenKey = regexp.MustCompile(`(?i)gpg failed to sign|gpg: signing failed|no secret key|couldn't load public key|` +
		`denied \(publickey|host key verification failed|unable to locate credentials|failed to write commit object`)
	noNetwork = regexp.MustCompile(`(?i)(could ?n[o']t|failed to|unable to|cannot) (connect|bind|listen)|` +
		`network is unreachable|connection (error|failed)`)
)

// Blame says how the sandbox may have made a command fail, by what that printed. It is empty if there is no sign of
// that, or no sandbox.
func (p *Profile) Blame(output string) string {
	const may = "the sandbox may be the cause: "
	// What matters is at the end, and a long output would be slow to search.
	output = output[max(len(output)-64<<10, 0):]
	switch {
	case p == nil:
		return ""
	case hiddenKey.MatchString(output), denial.MatchString(output) && p.namesHidden(output):
		return may + "it hides keys and credentials, such as ~/.ssh, ~/.gnupg and ~/.aws"
	case !denial.MatchString(output) && (p.Network || !noNetwork.MatchString(output)):
		return ""
	}
	limits := may + "it lets a command write only to the workspace, $TMPDIR and build caches"
	if len(p.Write) == 1 {
		limits = may + "it lets this command write only to $TMPDIR"
	}
	if !p.Network {
		limits += ", and has no network"
	}
	return limits
}

func (p *Profile) namesHidden(output string) bool {
	for _, visible := range p.Visible {
		output = strings.ReplaceAll(output, visible, "")
	}
	return slices.ContainsFunc(p.Hidden, func(hidden string) bool { return strings.Contains(output, hidden) })
}

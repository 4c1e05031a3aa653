package worktree

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A repository's config can name programs for git to run, and agents can write that config. So a git that runs outside
// the sandbox takes such settings only from the person's own config, and from the system's.

// Guarded makes a git that runs no program which the repository's own config names.
func (g Git) Guarded() Git {
	g.guarded = true
	return g
}

// programSettings has the keys that name a program, and what to use where the person's config has none.
var programSettings = []struct {
	key      *regexp.Regexp
	fallback string
}{
	{regexp.MustCompile(`^gpg\.(openpgp\.)?program$`), "gpg"},
	{regexp.MustCompile(`^gpg\.ssh\.program$`), "ssh-keygen"},
	{regexp.MustCompile(`^gpg\.x509\.program$`), "gpgsm"},
	{regexp.MustCompile(`(?s)^merge\..*\.driver$`), "git merge-file --marker-size=%L %A %O %B"},
	{regexp.MustCompile(`(?s)^filter\..*\.required$`), "false"},
	{regexp.MustCompile(`(?s)^filter\..*\.(clean|smudge|process)$`), ""},
	{regexp.MustCompile(`(?s)^diff\.(external|.*\.(command|textconv))$`), ""},
	{regexp.MustCompile(`^(gpg\.ssh\.defaultkeycommand|core\.alternaterefscommand)$`), ""},
}

// runsNoProgram has the commands that are spared a look at the config.
var runsNoProgram = []string{"config", "rev-parse", "rev-list", "merge-base", "symbolic-ref", "var", "ls-tree"}

// override takes the place of one setting of a repository.
type override struct{ key, value string }

// overrides lists the settings of the repository at dir that name another program than the person's own config does.
func (g Git) overrides(dir string) (overrides []override, err error) {
	printed, err := g.output(dir, nil, "config", "--list", "--show-scope", "-z")
	trusted, local := map[string]string{}, []override{}
	for pair := range slices.Chunk(strings.Split(printed, "\x00"), 2) {
		key, value, _ := strings.Cut(pair[len(pair)-1], "\n")
		if scope := pair[0]; scope == "system" || scope == "global" || scope == "command" {
			trusted[key] = value
		} else {
			local = append(local, override{key, value})
		}
	}
	gpg := cmp.Or(trusted["gpg.openpgp.program"], trusted["gpg.program"]) // Git has two names for this one.
	trusted["gpg.openpgp.program"], trusted["gpg.program"] = gpg, gpg
	for _, setting := range local {
		for _, program := range programSettings {
			value := cmp.Or(trusted[setting.key], program.fallback)
			if program.key.MatchString(setting.key) && setting.value != value {
				overrides = append(overrides, override{setting.key, value})
			}
		}
	}
	return overrides, err
}

// guardVariables is what a guarded git adds to its environment. It reads the config each time, since agents may be at
// work.
func (g Git) guardVariables(dir, command string) ([]string, error) {
	// With no transport allowed, a partial clone cannot start one to fetch an object.
	variables := []string{"GIT_ALLOW_PROTOCOL=none"}
	if slices.Contains(runsNoProgram, command) {
		return variables, nil
	}
	overrides, err := g.overrides(dir)
	count := 0
	for _, variable := range g.Env {
		if given, found := strings.CutPrefix(variable, "GIT_CONFIG_COUNT="); found {
			count, _ = strconv.Atoi(given)
		}
	}
	for _, each := range overrides {
		variables = append(variables, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, each.key),
			fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, each.value))
		count++
	}
	return append(variables, fmt.Sprint("GIT_CONFIG_COUNT=", count)), err
}

// checkFilters refuses changes to files whose filter is passed over, since they would be checked out as git stores them.
func (g Git) checkFilters(root string, overrides []override, changes []change) error {
	if len(overrides) == 0 {
		return nil
	}
	var paths strings.Builder
	for _, each := range changes {
		paths.WriteString(each.path + "\x00")
	}
	printed, err := g.withInput(paths.String()).output(root, nil, "check-attr", "-z", "--stdin", "filter")
	for answer := range slices.Chunk(strings.Split(printed, "\x00"), 3) {
		path, filter := answer[0], answer[len(answer)-1]
		if slices.ContainsFunc(overrides, func(each override) bool {
			return strings.HasPrefix(each.key, "filter."+filter+".") && each.value == ""
		}) {
			return fmt.Errorf("%s needs the filter %s, which only the repository's config defines, and agents can "+
				"write that: define it with git config --global, or merge this branch with git", path, filter)
		}
	}
	return err
}

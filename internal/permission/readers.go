package permission

import (
	"regexp"
	"slices"
	"strings"
)

// reader is a program that only reads, as long as it is given no flag but those listed here. No listed flag names a
// file, follows a link or starts a program.
type reader struct {
	letters string // the short flags, which may be joined, and followed by a number
	words   string // the long flags, with spaces between them; each may have =VALUE after it
	// prints says whether it can show what is in files that it was not given by name.
	prints prints
	// descends, if set, says whether arguments take it into folders. Otherwise it always goes there.
	descends func(arguments []string) bool
	// operands, if set, must accept the words that are no flags.
	operands func(words []string) bool
}

type prints int

const (
	namedFiles   prints = iota
	trackedFiles        // whatever git has
	anyFiles            // whatever is under a folder
)

const (
	diffFlags = "--stat --numstat --shortstat --summary --name-only --name-status --cached --staged --check --patch " +
		"--no-patch --unified --word-diff --color --no-color --no-ext-diff --no-renames --find-renames --diff-filter " +
		"--ignore-all-space --ignore-space-change --exit-code --quiet --merge-base --minimal --patience --histogram"
	logFlags = diffFlags + " --oneline --graph --decorate --no-decorate --all --follow --format --pretty --date " +
		"--max-count --since --until --after --before --author --grep --reverse --merges --no-merges --first-parent " +
		"--abbrev-commit"
	grepFlags = "--line-number --ignore-case --count --files-with-matches --fixed-strings --word-regexp --invert-match " +
		"--only-matching --max-count --context --before-context --after-context --color"
)

var readers = map[string]reader{
	"git status": {letters: "sbuz", words: "--short --branch --porcelain --untracked-files --ignored -uno -uall"},
	"git diff":   {letters: "pswbzMRU", words: diffFlags, prints: trackedFiles},
	"git log":    {letters: "pnsiSGMU", words: logFlags, prints: trackedFiles},
	"git show":   {letters: "pswMU", words: logFlags, prints: trackedFiles},
	"git grep":   {letters: "ABCEFPchilnvwe", words: grepFlags, prints: trackedFiles},
	"git blame":  {letters: "Lwse", words: "--porcelain --line-porcelain"},
	"git branch": {letters: "arv", words: "--all --remotes --show-current --verbose", operands: none},

	"git ls-files":  {letters: "cmosdz", words: "--cached --modified --others --deleted --exclude-standard"},
	"git rev-parse": {words: "--abbrev-ref --short --show-toplevel --show-prefix --verify --is-inside-work-tree"},

	"ls":   {letters: "aAdFhilnprRsSt", words: "--all --almost-all --color"},
	"pwd":  {letters: "LP"},
	"wc":   {letters: "clmwL", words: "--bytes --chars --lines --words"},
	"cat":  {letters: "AbeEnstTv"},
	"head": {letters: "cnq", words: "--bytes --lines"},
	"tail": {letters: "cnq", words: "--bytes --lines"},
	"nl":   {words: "-ba"},
	"sed":  {letters: "n", operands: printsLines},
	"sort": {letters: "fhknruV"},
	"uniq": {letters: "cdiu", operands: none},
	"cut":  {letters: "cdf"},
	"file": {letters: "bi"},
	"tree": {letters: "adFIL"},
	"stat": {letters: "c"},
	"du":   {letters: "acdhks", words: "--max-depth"},
	"find": {words: "-name -iname -path -ipath -type -maxdepth -mindepth -not -a -o -prune -print -empty -size"},
	"grep": {
		letters: "ABCEFHILPchilmnoqrsvwxe", words: grepFlags + " --include --exclude --exclude-dir",
		prints: anyFiles, descends: hasDashR,
	},
	"rg": {letters: "ABCFHSUcgilmnoqtvwxe", words: grepFlags + " --files --glob --type --hidden", prints: anyFiles},
}

func none(operands []string) bool { return len(operands) == 0 }

var (
	patternFlag   = regexp.MustCompile(`^(-\w*e|--files($|=))`)
	recursiveFlag = regexp.MustCompile(`^-\w*r`)
)

// startsWithPattern reports whether the first word that is no flag cannot be a file, as it can after -e or --files.
func (r reader) startsWithPattern(arguments []string) bool {
	return r.prints == anyFiles && !slices.ContainsFunc(arguments, patternFlag.MatchString)
}

func hasDashR(arguments []string) bool {
	return slices.ContainsFunc(arguments, recursiveFlag.MatchString)
}

var lineRange = regexp.MustCompile(`^(\d+(,(\d+|\$))?p(; ?|$))+$`)

func printsLines(operands []string) bool {
	return len(operands) > 0 && lineRange.MatchString(operands[0])
}

// findReader splits a simple command into a reader and its arguments.
func findReader(words []string) (_ reader, arguments []string, found bool) {
	if len(words) == 0 || strings.Contains(words[0], " ") {
		return reader{}, nil, false
	}
	name, arguments := words[0], words[1:]
	if name == "git" && len(arguments) > 0 && arguments[0] == "--no-pager" {
		arguments = arguments[1:]
	}
	if name == "git" && len(arguments) > 0 {
		name, arguments = "git "+arguments[0], arguments[1:]
	}
	r, found := readers[name]
	return r, arguments, found
}

// lists reports whether a flag is one of the reader's.
func (r reader) lists(flag string) bool {
	name, _, _ := strings.Cut(flag, "=")
	if flag == "--" || slices.Contains(strings.Fields(r.words), name) {
		return true
	}
	return r.letters != "" && strings.Trim(flag[1:], r.letters+"0123456789,+") == ""
}

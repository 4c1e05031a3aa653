package rule

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Unknown marks the part of a word that is known only when the command runs. Only * matches it.
const Unknown = "\x00"

// Script lists all that a command line would start and open.
type Script struct {
	Commands  []SimpleCommand
	Redirects []Redirect
	// Dynamic is set by what could change the meaning of a plain command, such as a function or a variable.
	Dynamic bool
	// Substitutes is set if some word has a variable's value or a command's output in it. Otherwise, a word that is
	// Unknown is only a glob, or has braces.
	Substitutes bool
}

// SimpleCommand is a simple command.
type SimpleCommand struct{ Assignments, Words []string }

// Redirect is a file that the shell opens.
type Redirect struct {
	Path  string
	Write bool
}

// The parser recurses, so nesting must be bounded before it is called.
const maxBrackets = 20_000

// Parse reads a command line as bash would.
func Parse(line string) (script Script, err error) {
	if strings.Count(line, "(")+strings.Count(line, "{") > maxBrackets {
		return script, fmt.Errorf("it has over %d brackets", maxBrackets)
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return script, err
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		script.Substitutes = script.Substitutes || substitutes(node)
		switch node := node.(type) {
		case *syntax.CallExpr:
			script.Commands = append(script.Commands, commandOf(node))
		case *syntax.Redirect:
			script.addRedirect(node)
		case *syntax.ParamExp:
			script.Dynamic = script.Dynamic || node.Exp != nil || node.Index != nil || node.Slice != nil || node.Excl
		case nil, *syntax.File, *syntax.Stmt, *syntax.BinaryCmd, *syntax.Subshell, *syntax.Block, *syntax.IfClause,
			*syntax.TimeClause,
			*syntax.Assign, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted, *syntax.CmdSubst,
			*syntax.ProcSubst:
		default:
			script.Dynamic = true
		}
		return true
	})
	return script, nil
}

func substitutes(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.ParamExp, *syntax.CmdSubst, *syntax.ProcSubst:
		return true
	case *syntax.SglQuoted:
		return node.Dollar
	}
	return false
}

func commandOf(call *syntax.CallExpr) (command SimpleCommand) {
	for _, assignment := range call.Assigns {
		command.Assignments = append(command.Assignments, assignment.Name.Value+"="+unquote(assignment.Value))
	}
	for _, word := range call.Args {
		command.Words = append(command.Words, unquote(word))
	}
	return command
}

var descriptor = regexp.MustCompile(`^(\d+-?|-)$`)

func (s *Script) addRedirect(redirect *syntax.Redirect) {
	path := unquote(redirect.Word)
	s.Dynamic = s.Dynamic || redirect.N != nil && !descriptor.MatchString(redirect.N.Value)
	switch op := redirect.Op; {
	case op == syntax.Hdoc, op == syntax.DashHdoc, op == syntax.WordHdoc:
	case (op == syntax.DplIn || op == syntax.DplOut) && descriptor.MatchString(path):
	case path == "/dev/null", path == "/dev/stdout", path == "/dev/stderr":
	default:
		s.Redirects = append(s.Redirects, Redirect{Path: path, Write: op != syntax.RdrIn})
	}
}

var (
	escaped = regexp.MustCompile(`(?s)\\(.)`)
	expands = regexp.MustCompile(`[*?]|\[.*\]|\{.*(,|\.\.).*\}|^~[^/]`)
)

// unquote is a word without its quotes.
func unquote(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	var spelled, bare strings.Builder
	var add func(parts []syntax.WordPart, quoted bool)
	add = func(parts []syntax.WordPart, quoted bool) {
		for _, part := range parts {
			switch part := part.(type) {
			case *syntax.Lit:
				spelled.WriteString(escaped.ReplaceAllString(part.Value, "$1"))
				if !quoted {
					bare.WriteString(escaped.ReplaceAllString(part.Value, "_"))
				}
			case *syntax.SglQuoted:
				spelled.WriteString(part.Value)
				if part.Dollar && strings.Contains(part.Value, `\`) {
					spelled.WriteString(Unknown)
				}
			case *syntax.DblQuoted:
				add(part.Parts, true)
			default:
				spelled.WriteString(Unknown)
			}
		}
	}
	add(word.Parts, false)
	if expands.MatchString(bare.String()) {
		spelled.WriteString(Unknown)
	}
	return spelled.String()
}

var (
	wrappers = []string{
		"env", "sudo", "doas", "nohup", "nice", "ionice", "time", "timeout", "xargs", "command", "builtin", "exec",
		"setsid", "stdbuf", "find", "watch",
	}
	shells = []string{"sh", "bash", "dash", "zsh"}
	dashC  = regexp.MustCompile(`^-[a-z]*c[a-z]*$`)
)

const (
	maxShells  = 8
	maxWrapped = 32 // words of a wrapper that may begin its command
)

// Unwrapped adds the commands that others would start, as env and sh -c do, and lists each by its base name too.
// It may list more than would run, so it is only for deny rules. It fails if it cannot tell what would run.
func (s Script) Unwrapped() (Script, error) { return s.unwrap(maxShells) }

func (s Script) unwrap(depth int) (Script, error) {
	whole := Script{Redirects: slices.Clone(s.Redirects)}
	for _, command := range s.Commands {
		if len(command.Words) > 0 && strings.Contains(command.Words[0], Unknown) {
			return whole, errors.New("a command's name is worked out as it runs")
		}
		for _, words := range candidates(command.Words) {
			base := slices.Concat([]string{filepath.Base(words[0])}, words[1:])
			whole.Commands = append(whole.Commands, SimpleCommand{Words: words}, SimpleCommand{Words: base})
			inner, err := innerScript(base, depth)
			if err != nil {
				return whole, err
			}
			whole.Commands = append(whole.Commands, inner.Commands...)
			whole.Redirects = append(whole.Redirects, inner.Redirects...)
		}
	}
	return whole, nil
}

func candidates(words []string) (all [][]string) {
	for i := range min(len(words), maxWrapped) {
		all = append(all, words[i:])
		if !slices.Contains(wrappers, filepath.Base(words[0])) {
			break
		}
	}
	return all
}

func innerScript(words []string, depth int) (Script, error) {
	var line string
	if flag := slices.IndexFunc(words, dashC.MatchString); words[0] == "eval" {
		line = strings.Join(words[1:], " ")
	} else if slices.Contains(shells, words[0]) && flag > 0 && flag+1 < len(words) {
		line = words[flag+1+max(slices.IndexFunc(words[flag+1:], func(word string) bool {
			return !strings.HasPrefix(word, "-")
		}), 0)]
	} else {
		return Script{}, nil
	}
	if depth == 0 {
		return Script{}, fmt.Errorf("it nests more than %d shells", maxShells)
	}
	inner, err := Parse(strings.ReplaceAll(line, Unknown, "${x}"))
	if err != nil {
		return inner, err
	}
	return inner.unwrap(depth - 1)
}

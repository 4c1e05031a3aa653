package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"

	"github.com/skep/skep/internal/wire"
)

// usageError is what a mistake in a command line prints under --json.
type usageError struct {
	Error    string   `json:"error"`
	ExitCode exitCode `json:"exit_code"`
}

// asksForJSON reads the words themselves, since cobra stops at the first flag that it does not know.
func asksForJSON(args []string) (asks bool) {
	for _, word := range args {
		if word == "--" {
			break
		}
		if value, isJSON := strings.CutPrefix(word, "--json"); isJSON && (value == "" || value[0] == '=') {
			asks, _ = strconv.ParseBool(cmp.Or(strings.TrimPrefix(value, "="), "true"))
		}
	}
	return asks
}

// watchedWriter knows whether anything has been printed, so that standard output never gets a second JSON value.
type watchedWriter struct {
	io.Writer
	used atomic.Bool
}

func (w *watchedWriter) Write(data []byte) (int, error) {
	w.used.Store(true)
	return w.Writer.Write(data)
}

// otherNames has what other programs call a command.
var otherNames = map[string]string{
	"list": "ls", "sessions": "ls", "remove": "rm", "delete": "rm", "logs": "log", "exec": "run", "rewind": "undo",
	"kill": "stop", "cancel": "stop",
}

// meantCommand names the subcommand that some words were most likely meant to begin with. It is empty if none is near.
// Words that read like a prompt must come nearer, since many ordinary words are one letter from a command.
func meantCommand(parent *cobra.Command, words []string, mayBePrompt bool) string {
	if len(words) == 0 || strings.ContainsAny(words[0], " \n") {
		return ""
	}
	typed := strings.ToLower(words[0])
	hasQuotedPrompt := slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, " ") })
	isProse := mayBePrompt && len(words) > 2 && !hasQuotedPrompt
	meant, least := "", math.MaxInt
	for _, command := range parent.Commands() {
		name := command.Name()
		slips := slipsBetween(typed, name)
		isNear := slips <= 1 && (len(typed) >= 5 || isAnagram(typed, name))
		if !isProse {
			isWord := mayBePrompt && len(typed) <= 3 // Almost any such word is one letter from a short command.
			isNear = isNear || slips <= 1+len(typed)/6 && !isWord || len(typed) >= 4 && strings.HasPrefix(name, typed) ||
				otherNames[typed] == name && (!mayBePrompt || len(words) == 1)
		}
		if isNear && slips < least && !command.Hidden {
			meant, least = name, slips
		}
	}
	return meant
}

// slipsBetween counts two letters that have changed places as one slip.
func slipsBetween(typed, name string) int {
	distance := levenshtein.ComputeDistance(typed, name)
	if distance == 2 && isAnagram(typed, name) {
		return 1
	}
	return distance
}

func isAnagram(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}

// errUnknownCommand is for the first of some words, with the command that may have been meant.
func errUnknownCommand(parent *cobra.Command, typed, meant string) error {
	way := fmt.Sprintf(`see "%s --help"`, parent.CommandPath())
	if meant != "" {
		way = fmt.Sprintf(`did you mean "%s %s"?`, parent.CommandPath(), meant)
	}
	if !parent.HasParent() {
		way = strings.Replace(way+". A prompt goes in quotes", "?.", "?", 1)
	}
	return wire.Invalidf("unknown command %q: %s", typed, way)
}

// oneID is cobra.ExactArgs(1), with words that say where to find an id.
func oneID(_ *cobra.Command, args []string) error {
	if len(args) == 1 {
		return nil
	}
	return errors.New(`give one id: "skep ls" lists the sessions`)
}

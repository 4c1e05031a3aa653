package tui

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/sys/disk"
	sysinput "github.com/skep/skep/internal/sys/input"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

// maxAttachedBytes keeps one @ from filling a model's window.
const maxAttachedBytes = 256 << 10

var mentionForm = regexp.MustCompile(`(?:^|[\s(])@(?:"([^"\n]+)"|(\S+))`)

// mentionOf is how a prompt names a file.
func mentionOf(path string) string {
	if strings.ContainsAny(path, " \t") {
		return `@"` + path + `"`
	}
	return "@" + path
}

// attach adds the files that some text names with an @ to a prompt. A word such as @someone is only a word.
// It returns what it could not attach, which the model can still read for itself.
func attach(prompt *client.Prompt, typed, dir string) (problems []string) {
	attached := map[string]bool{}
	for _, mention := range mentionForm.FindAllStringSubmatch(typed, -1) {
		word := mention[1] + mention[2]
		name, path := findMentioned(word, dir)
		if word = strings.TrimRight(word, sentenceMarks); path == "" && (mention[1] != "" || strings.ContainsAny(word, "./")) {
			problems = append(problems, word+" was not attached: it names no file")
		}
		if path == "" || attached[path] {
			continue
		}
		attached[path] = true
		if err := attachFile(prompt, name, path); err != nil {
			problems = append(problems, fmt.Sprintf("%s was not attached: %v", name, err))
		}
	}
	return problems
}

const sentenceMarks = `.,;:!?)'"`

var afterName = regexp.MustCompile(`('s|[:#]L?\d+([-:]L?\d+)?)$`)

// findMentioned allows for the punctuation of the sentence that a name is in, and for a line's number.
func findMentioned(word, dir string) (name, path string) {
	bare := strings.TrimRight(word, sentenceMarks)
	for _, name := range []string{word, bare, afterName.ReplaceAllString(bare, "")} {
		path := pathFrom(dir, name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return name, path
		}
	}
	return "", ""
}

// pathFrom reads a path as a shell in a directory would.
func pathFrom(dir, name string) string {
	if rest, isOwn := strings.CutPrefix(name, "~/"); isOwn {
		return filepath.Join(os.Getenv("HOME"), rest)
	} else if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// attachmentsOf names what came with a prompt. It is empty if nothing did.
func attachmentsOf(message client.Message) string {
	names := slices.Clone(message.Files)
	if message.Images > 0 {
		names = append(names, text.Plural(message.Images, "image"))
	}
	if len(names) == 0 {
		return ""
	}
	return "attached: " + text.Some(names, 10)
}

func attachFile(prompt *client.Prompt, name, path string) error {
	content, err := disk.ReadAtMost(path, config.MaxImageBytes+1)
	switch {
	case err != nil:
		return err
	case strings.HasPrefix(http.DetectContentType(content), "image/"):
		prompt.Images = append(prompt.Images, content)
		return nil
	case len(content) > maxAttachedBytes:
		return fmt.Errorf("it is over %d KB", maxAttachedBytes>>10)
	}
	decoded, err := sysinput.Stream(name, bytes.NewReader(content)).Text(maxAttachedBytes * 2)
	if err != nil {
		return errors.New("it is neither an image nor text in UTF-8")
	}
	prompt.Files = append(prompt.Files, skeptype.Attachment{Name: name, Content: decoded})
	return nil
}

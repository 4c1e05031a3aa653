package text_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/internal/sys/text"
)

func TestControlCharactersAreShownAndNotObeyed(t *testing.T) {
	assert.Equal(t, "␛[2J␇a␍b\n\t\ufffd\ufffd", text.Printable("\x1b[2J\aa\rb\r\n\t\u009b\u202e"))
}

func TestCutsFallBetweenCharacters(t *testing.T) {
	assert.Equal(t, "世界…", text.Clip("世界你好", 3))
	assert.Equal(t, "世界\n[… 2 characters cut …]\n吗", text.ClipMiddle("世界你好吗", 3))
	assert.Equal(t, "a b", text.OneLine(" a\n\tb ", 3))
}

func TestAPlaceholderKeyIsNotHunted(t *testing.T) {
	assert.Equal(t, "placeholder [redacted]", text.Redact("placeholder sk-1a2b3c", "placeholder", "sk-1a2b3c"))
}

func TestAnOutputIsReadAsATerminalWouldLeaveIt(t *testing.T) {
	for output, want := range map[string]string{
		"\x1b[1;31mFAIL\x1b[0m\x1b(B a\n":                   "FAIL a\n",
		"\x1b[01;31m\x1b[Kgrep\x1b[m\x1b[K's":               "grep's",
		" 10%\r 50%\r100%\ndone\r\n":                        "100%\ndone\n",
		"last\r":                                            "last",
		"⠋ wait\x1b[2K\x1b[1Gok\n":                          "ok\n",
		"building\r\x1b[K":                                  "",
		"first\na 1\nb 1\n\x1b[2A\x1b[Ka 2\nb 2\n":          "first\na 2\nb 2\n",
		"é|\b/\b\bok":                                       "ok",
		"\x1b]8;;http://a\x1b\\link\x1b]8;;\a\x1b[?25h":     "link",
		"a stray \x1b] one\nloses no more than its bracket": "a stray  one\nloses no more than its bracket",
	} {
		assert.Equal(t, want, text.AsSeen(output), "%q", output)
	}
}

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

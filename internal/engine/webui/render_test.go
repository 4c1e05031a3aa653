package webui

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"github.com/skep/skep/internal/standin/property"
	"github.com/skep/skep/internal/sys/text"
)

// rendered is what the UI makes of Markdown: the text that is in code, and the names of all its elements.
func rendered(t require.TestingT, markdown string) (code string, elements []string) {
	markdown = strings.NewReplacer("{namespace}", "default", "{workflowId}", "s", "{runId}", "r").Replace(markdown) // as its page does
	answer := httptest.NewRecorder()
	renderer()(answer, httptest.NewRequest(http.MethodGet, "/render?content="+url.QueryEscape(markdown), nil))
	_, body, _ := strings.Cut(answer.Body.String(), "<main>")
	page, err := html.Parse(strings.NewReader(body))
	require.NoError(t, err)
	for node := range page.Descendants() {
		if node.Type == html.ElementNode {
			elements = append(elements, node.Data)
		} else if node.Type == html.TextNode && node.Parent.Data == "code" {
			code += node.Data
		}
	}
	return code, elements
}

func TestNoTextIsAlteredByTheUIsMarkdown(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"word", " ", "  ", "\n", "\n\n", "\t", "`", "```", "~~~", "--force", "./...", `"`, "'", "\\", "*", "_", "# ", "|", "> ", "- ",
		"<b>", "</code>", "&amp;", "&", "$x$", "(c)", "1/2", "![x](http://127.0.0.1/x)", "{namespace}", "{runId}", "{", "修", "[^1]: ",
	})
	harmless := []string{"html", "head", "body", "p", "pre", "code", "wbr"}
	property.Check(t, func(t *rapid.T) {
		written := "a" + strings.Join(rapid.SliceOfN(pieces, 0, 12).Draw(t, "text"), "") + "z"
		written = written[rapid.IntRange(0, 1).Draw(t, "start") : len(written)-rapid.IntRange(0, 1).Draw(t, "end")]

		code, elements := rendered(t, "Before:\n\n"+text.CodeBlock(written)+"\n\nAfter.")
		require.Equal(t, strings.TrimRight(written, "\n"), strings.TrimRight(code, "\n"))
		require.Subset(t, harmless, elements)

		code, elements = rendered(t, "Before "+text.Code(written)+" after.")
		require.Equal(t, strings.TrimSpace(strings.ReplaceAll(written, "\n", " ")), code)
		require.Subset(t, harmless, elements)
	})
}

package fetch

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	htmltomarkdown "github.com/JohannesKaufmann/html-to-markdown/v2"
	htmlconverter "github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	xhtml "golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"

	"github.com/skep/skep/internal/sys/text"
)

var textual = regexp.MustCompile(`^text/|[/+-](json|ndjson|xml|javascript|yaml|toml)\s*(;|$)`)

func read(response *http.Response) (page string, err error) {
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBytes+1))
	if err != nil || len(body) == 0 {
		return "(The page is empty.)", err
	}
	kind := strings.ToLower(cmp.Or(response.Header.Get("Content-Type"), http.DetectContentType(body)))
	if !textual.MatchString(kind) {
		return "", fmt.Errorf("it is %s, and cannot be shown as text", text.OneLine(kind, 80))
	}
	if !strings.Contains(kind, "charset") && (utf8.Valid(body) || len(body) > maxBytes) {
		kind += "; charset=utf-8"
	}
	encoding, _, _ := charset.DetermineEncoding(body, kind)
	decoded, err := encoding.NewDecoder().Bytes(body)
	page = string(decoded)
	if err == nil && strings.Contains(kind, "html") {
		page, err = markdown(page, response.Request.URL)
	}
	if len(body) > maxBytes {
		page += fmt.Sprintf("\n\n[Only the first %d MB were fetched.]", maxBytes>>20)
	}
	return page, err
}

// markdown writes a table as lines of cells. A grid could be far larger than the page that describes it.
func markdown(page string, base *url.URL) (string, error) {
	document, err := xhtml.Parse(strings.NewReader(page))
	if err != nil {
		return "", err
	}
	for _, node := range slices.Collect(document.Descendants()) {
		switch node.DataAtom {
		case atom.Tr:
			node.Data = "p"
		case atom.Td, atom.Th:
			node.Data = "span"
			node.AppendChild(&xhtml.Node{Type: xhtml.TextNode, Data: " | "})
		case atom.Base:
			if named, err := base.Parse(attribute(node, "href")); err == nil {
				base = named
			}
		case atom.Img:
			if strings.HasPrefix(attribute(node, "src"), "data:") {
				node.Parent.RemoveChild(node)
			}
		}
	}
	converted, err := htmltomarkdown.ConvertNode(document, htmlconverter.WithDomain(base.String()))
	return string(converted), err
}

func attribute(node *xhtml.Node, name string) string {
	if i := slices.IndexFunc(node.Attr, func(a xhtml.Attribute) bool { return a.Key == name }); i >= 0 {
		return node.Attr[i].Val
	}
	return ""
}

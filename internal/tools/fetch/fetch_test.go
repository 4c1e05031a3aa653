package fetch

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhichAddressesArePrivate(t *testing.T) {
	for address, want := range map[string]bool{
		"127.0.0.1": true, "::1": true, "0.0.0.0": true, "10.1.2.3": true, "169.254.1.1": true, "100.64.0.1": true,
		"::ffff:192.168.0.1": true, "fe80::1%eth0": true, "fd00::1": true,
		"203.0.113.7": false, "2001:db8::1": false,
	} {
		assert.Equal(t, want, private(netip.MustParseAddr(address)), address)
	}
}

func TestPagesAsSitesServeThem(t *testing.T) {
	for page, want := range map[[2]string]string{
		{"text/html", "<table><tr><th>a<th>b<tr><td colspan=3000 rowspan=3000>c</table>"}: `^a \\?\| b \\?\|\n\nc \\?\|$`,
		{"text/html", "<!--" + strings.Repeat("x", 2000) + "-->café 日本語"}:                 "^café 日本語$",
		{"text/html", `<base href="/docs/"><img src="data:,x"><a href="a">b</a>`}:         `^\[b\]\(http://site.example/docs/a\)$`,
		{"application/vnd.openxmlformats-officedocument", "PK"}:                           "cannot be shown as text",
		{"application/ld+json; charset=utf-8", "{}"}:                                      "^{}$",
	} {
		got, err := read(&http.Response{
			Header: http.Header{"Content-Type": {page[0]}}, Body: io.NopCloser(strings.NewReader(page[1])),
			Request: httptest.NewRequest(http.MethodGet, "http://site.example/", nil),
		})
		if err != nil {
			got = err.Error()
		}
		assert.Regexp(t, want, got)
	}
}

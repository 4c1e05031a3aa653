// Package fetch reads a web page as Markdown, within limits of size and time.
package fetch

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

const (
	maxBytes     = 5 << 20
	maxRedirects = 10
	timeout      = 30 * time.Second
)

// Fetcher asks its caller about each step that the first address did not show.
type Fetcher struct {
	Redirect func(*url.URL) error
	Private  func(*url.URL) error
	Network  config.Network
}

// Parse reads an address that can be fetched.
func Parse(written string) (*url.URL, error) {
	address, err := url.Parse(strings.TrimSpace(written))
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, wire.Invalidf("%q is not an http or https URL", text.OneLine(written, 100))
	}
	return address, nil
}

// These are not the public internet either, though IsPrivate does not say so.
var reserved = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("198.18.0.0/15"), netip.MustParsePrefix("64:ff9b::/32"), netip.MustParsePrefix("2002::/16"),
}

func private(ip netip.Addr) bool {
	ip = ip.Unmap().WithZone("")
	return !ip.IsGlobalUnicast() || ip.IsPrivate() || slices.ContainsFunc(reserved, func(block netip.Prefix) bool {
		return block.Contains(ip)
	})
}

// RoundTrip checks the address that is really dialled, since a name can resolve differently each time.
func (f Fetcher) RoundTrip(request *http.Request) (*http.Response, error) {
	dialer := net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		if dialled, err := netip.ParseAddrPort(address); err != nil || private(dialled.Addr()) {
			return f.Private(request.URL)
		}
		return nil
	}}
	proxy, err := f.Network.Proxy(request.URL)
	if err == nil && proxy != nil { // The proxy does the dialling, so only the name can be checked.
		dialer.Control = nil
		if ips, _ := net.DefaultResolver.LookupNetIP(request.Context(), "ip",
			request.URL.Hostname()); slices.ContainsFunc(ips, private) {
			err = f.Private(request.URL)
		}
	}
	if err != nil {
		return nil, err
	}
	trust, err := f.Network.TLS()
	if err != nil && request.URL.Scheme == "https" {
		return nil, err
	}
	return (&http.Transport{DialContext: dialer.DialContext, Proxy: http.ProxyURL(proxy), DisableKeepAlives: true,
		TLSClientConfig: trust, ForceAttemptHTTP2: true}).RoundTrip(request)
}

// Page fetches an address. Whatever goes wrong is the page's fault, and is wire.ErrInvalid.
func (f Fetcher) Page(ctx context.Context, address *url.URL) (string, error) {
	client := http.Client{Transport: f, Timeout: timeout,
		CheckRedirect: func(next *http.Request, before []*http.Request) error {
			if len(before) > maxRedirects {
				return fmt.Errorf("it redirects more than %d times", maxRedirects)
			}
			return f.Redirect(next.URL)
		}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return "", wire.Invalidf("%w", err)
	}
	request.Header = http.Header{"User-Agent": {"skep"}, "Accept": {"text/markdown, text/html;q=0.9, */*;q=0.5"}}
	response, err := client.Do(request)
	if err != nil {
		return "", cmp.Or(context.Cause(ctx), wire.Invalidf("%w", err))
	}
	defer response.Body.Close()
	page, err := read(response)
	switch {
	case err != nil:
		return "", cmp.Or(context.Cause(ctx), wire.Invalidf("%w", err))
	case response.StatusCode >= http.StatusBadRequest:
		return "", wire.Invalidf("HTTP %s\n%s", response.Status, text.Clip(page, 1000))
	}
	return page, nil
}

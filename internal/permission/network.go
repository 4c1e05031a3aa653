package permission

import (
	"cmp"
	"net"
	"net/url"
	"strings"

	"golang.org/x/net/idna"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/wire/rule"
)

func hostNames(address *url.URL) []string {
	host := strings.TrimSuffix(strings.ToLower(address.Hostname()), ".")
	if ascii, err := idna.Lookup.ToASCII(host); err == nil {
		host = ascii // as the request will have it
	}
	return []string{host, net.JoinHostPort(host, cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme]))}
}

// Fetch checks a request to a host. In auto it is as free as a command's would be.
func (g Guard) Fetch(address *url.URL) error {
	names, allowed := hostNames(address), false
	for _, name := range names {
		if by, found := g.deny.MatchName(rule.Fetch, name); found {
			return denied(by)
		}
		_, found := g.allow.MatchName(rule.Fetch, name)
		allowed = allowed || found
	}
	if allowed || g.inMode(wire.ModeAuto) && g.online {
		return nil
	}
	if g.inMode(wire.ModePlan) { // it only reads, but what it sends is the person's business
		g.policy.Mode = wire.ModeManual
	}
	return g.ask("no rule allows that host", "fetching from "+names[0])
}

// CheckPrivateAddress checks a request whose host has turned out to be on this machine or its network. No mode allows that.
func (g Guard) CheckPrivateAddress(address *url.URL) error {
	if names := hostNames(address); !g.allow.NamesExactly(rule.Fetch, names...) {
		return refusef("%s is a private address, which needs a rule of its own: the person can allow fetch_url(%s)", names[0], names[1])
	}
	return nil
}

// MCP checks a call to a server's tool, which no sandbox holds in. readOnly is the server's own word.
func (g Guard) MCP(tool string, readOnly bool) error {
	if g.readOnly && !readOnly {
		return refusef("you may only read, and %s can make changes", tool)
	}
	return g.checkNamed(rule.Tool(tool), "", readOnly && g.inMode(wire.ModeAuto, wire.ModePlan), "calling an MCP server", "calling "+tool)
}

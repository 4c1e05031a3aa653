package permission

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strings"

	"golang.org/x/net/idna"

	"github.com/skep/skep/internal/wire/rule"
	"github.com/skep/skep/skeptype"
)

func hostNames(address *url.URL) []string {
	host := strings.TrimSuffix(strings.ToLower(address.Hostname()), ".")
	if ascii, err := idna.Lookup.ToASCII(host); err == nil {
		host = ascii // The request will have this form.
	}
	port := cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
	return []string{host, net.JoinHostPort(host, port)}
}

// checkFetch checks a request to a host. In auto it is as free as a command's would be.
func (g Guard) checkFetch(address *url.URL) error {
	names, allowed := hostNames(address), false
	for _, name := range names {
		if by, found := g.deny.MatchName(rule.Fetch, name); found {
			return denied(by)
		}
		_, found := g.allow.MatchName(rule.Fetch, name)
		allowed = allowed || found
	}
	if allowed || g.inMode(skeptype.ModeAuto) && g.online {
		return nil
	}
	if g.inMode(skeptype.ModePlan) { // A fetch only reads, but the person should see what it sends.
		g.policy.Mode = skeptype.ModeManual
	}
	return g.ask("no rule allows that host", "fetching from "+names[0])
}

// CheckPrivateAddress checks a request whose host has turned out to be on this machine or its network.
// No mode allows that.
func (g Guard) CheckPrivateAddress(address *url.URL) error {
	if names := hostNames(address); !g.allow.NamesExactly(rule.Fetch, names...) {
		return refusef("%s is a private address, which needs a rule of its own: the person can allow fetch_url(%s)",
			names[0], names[1])
	}
	return nil
}

// CheckRedirect checks a redirect of a fetch that was allowed. A person's answer covers only the host that they saw.
func (g Guard) CheckRedirect(from, to *url.URL) error {
	err := g.checkFetch(to)
	if _, asks := errors.AsType[*Question](err); !asks {
		return err
	}
	if to.Hostname() != from.Hostname() {
		return errors.New("the page redirects to another host, which needs the person's word: " +
			"fetch this address if you want it")
	}
	return nil
}

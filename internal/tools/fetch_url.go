package tools

import (
	"context"
	"errors"
	"net/url"

	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/tools/fetch"
)

type fetchArgs struct {
	URL string `json:"url"`
}

var fetchURL = tool[fetchArgs]{
	definition: definition{name: "fetch_url", parameters: object(fields{"url": str("An http or https URL.")}, "url")},
	traits:     func(a fetchArgs) callTraits { return callTraits{summary: a.URL, readOnly: true} },
	run: func(ctx context.Context, in *Invocation, a fetchArgs) (Result, error) {
		address, err := fetch.Parse(a.URL)
		if err != nil {
			return Result{}, err
		}
		guard := in.guard()
		if err := in.permit(guard.Fetch(address), showing(address.String())); err != nil {
			return Result{}, err
		}
		page, err := fetch.Fetcher{Private: guard.CheckPrivateAddress, Proxy: in.Caller.Env.Proxy(), Redirect: func(next *url.URL) error {
			verdict := guard.Fetch(next)
			if _, asks := errors.AsType[*permission.Question](verdict); asks && next.Hostname() != address.Hostname() {
				return errors.New("the page redirects to another host, which needs the person's word: fetch this address if you want it")
			} else if asks {
				return nil
			}
			return verdict
		}}.Page(ctx, address)
		return Result{Text: page}, err
	},
}

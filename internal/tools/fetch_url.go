package tools

import (
	"context"
	"net/url"

	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/tools/fetch"
)

type fetchArgs struct {
	URL string `json:"url"`
}

var fetchURL = tool[fetchArgs]{
	definition: definition{name: "fetch_url", parameters: schemaOf[fetchArgs](nil)},
	traits:     func(a fetchArgs) callTraits { return callTraits{summary: a.URL, readOnly: true} },
	needs: func(_ context.Context, _ *Invocation, a fetchArgs) (need, error) {
		address, err := fetch.Parse(a.URL)
		if err != nil {
			return need{}, err
		}
		return permissionTo(permission.FetchURL{URL: address}, address.String()), nil
	},
	run: func(ctx context.Context, in *Invocation, a fetchArgs) (Result, error) {
		address, err := fetch.Parse(a.URL)
		if err != nil {
			return Result{}, err
		}
		// Where an address really leads is known only as it is fetched, so the guard goes along.
		guard := in.Guard()
		fetcher := fetch.Fetcher{
			Private:  guard.CheckPrivateAddress,
			Redirect: func(next *url.URL) error { return guard.CheckRedirect(address, next) },
			Network:  in.Caller.Env.Network(),
		}
		page, err := fetcher.Page(ctx, address)
		return Result{Text: page}, err
	},
}

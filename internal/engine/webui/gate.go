package webui

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"
)

// gate keeps out other local users, who lack the token, and web pages, whose requests carry the cookie.
type gate struct {
	host, token string
	inner       http.Handler
	used        func()
}

const ownContentOnly = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'; " +
	"form-action 'self'"

func (g gate) valid(token string) bool {
	return subtle.ConstantTimeCompare([]byte(token), []byte(g.token)) == 1
}

func (g gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// All the ports of a host share its cookies.
	name := "skep-" + g.host[strings.LastIndexByte(g.host, ':')+1:]
	query := r.URL.Query()
	origin := r.Header.Get("Origin")
	cookie, err := r.Cookie(name)
	followedLink := r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document"
	w.Header().Set("Referrer-Policy", "same-origin")
	switch site := r.Header.Get("Sec-Fetch-Site"); {
	case !g.valid(query.Get("token")) && (err != nil || !g.valid(cookie.Value)):
		http.Error(w, `Open the link that "skep ui" prints.`, http.StatusUnauthorized)
	case r.Host != g.host, origin != "" && origin != "http://"+g.host,
		strings.HasSuffix(site, "-site") && !followedLink:
		http.Error(w, "This request comes from another site.", http.StatusForbidden)
	case g.valid(query.Get("token")):
		http.SetCookie(w, &http.Cookie{
			Name: name, Value: g.token, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
		})
		query.Del("token")
		http.Redirect(w, r,
			(&url.URL{Scheme: "http", Host: g.host, Path: r.URL.Path, RawQuery: query.Encode()}).String(),
			http.StatusFound)
	default:
		g.used()
		w.Header().Set("Content-Security-Policy", ownContentOnly)
		g.inner.ServeHTTP(w, r)
	}
}

// Package webui serves the Temporal UI from the binary, on loopback, to the holder of a token.
package webui

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	uiapi "github.com/temporalio/ui-server/v2/server/api"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/route"
	uiassets "github.com/temporalio/ui-server/v2/ui"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
)

// Serve starts the UI for a Temporal, until ctx ends, and returns where it is.
// used is called at each request that gets in.
func Serve(
	ctx context.Context, conn *grpc.ClientConn, address, namespace string, used func(),
) (origin, token string, err error) {
	settings, err := uiconfig.NewConfigProviderWithRefresh(&uiconfig.Config{
		TemporalGRPCAddress: address, EnableUI: true, DefaultNamespace: namespace, DisableNewsFetch: true,
		// A reset would leave the store ahead of history, and a workflow started by hand has no session.
		WorkflowResetDisabled: true, StartWorkflowDisabled: true,
	})
	if err != nil {
		return "", "", err
	}
	assets, err := uiassets.Assets()
	if err == nil {
		assets, err = fs.Sub(assets, "local")
	}
	routes := echo.New()
	routes.GET("/api/v1/settings", uiapi.GetSettings(settings))
	routes.GET("/api/v1/ui-extensions", uiapi.GetUIExtensions(settings, uiapi.TemporalAccessCheck(conn, nil)))
	routes.GET("/api/v1"+uiapi.WorkflowRawHistoryUrl,
		uiapi.WorkflowRawHistoryHandler(workflowservice.NewWorkflowServiceClient(conn)))
	routes.Any("/api/v1/*", uiapi.TemporalAPIHandler(settings, nil, conn))
	route.SetRenderRoute(routes, "/")
	if err == nil {
		err = route.SetUIRoutes(routes, "", assets, settings)
	}
	if err != nil {
		return "", "", err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", "", err
	}
	guard := gate{host: listener.Addr().String(), token: rand.Text(), inner: routes, used: used}
	server := &http.Server{Handler: guard, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	context.AfterFunc(ctx, func() { _, _ = server.Close(), conn.Close() })
	return "http://" + guard.host, guard.token, nil
}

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

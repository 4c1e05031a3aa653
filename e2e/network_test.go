package e2e

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// serveSecurely serves over TLS, with a certificate that only ca.pem in the directory vouches for.
func (w *world) serveSecurely(handler http.Handler) *httptest.Server {
	secure := httptest.NewTLSServer(handler)
	w.Cleanup(secure.Close)
	w.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	return secure
}

func TestCertificatesAreTheSessionsWhicheverShellStartedTheEngine(t *testing.T) {
	w := newWorld(t, steps(say("secure")))
	w.env = append(w.env, "SKEP_BASE_URL="+w.serveSecurely(w.model).URL+"/v1")
	w.with("SSL_CERT_FILE="+filepath.Join(w.dir, "ca.pem")).ok("engine", "start")
	assert.Contains(t, w.skep("run", "go").stderr, "SSL_CERT_FILE")
	assert.Equal(t, "secure\n", w.with("SSL_CERT_FILE=ca.pem", "PWD="+w.dir).ok("run", "go"))
}

func TestAFetchAndANotificationTrustTheSessionsCertificates(t *testing.T) {
	w := newWorld(t, func(r *request) reply { return steps(use("fetch_url", args{"url": r.Prompt()}))(r) })
	posts := make(chan []byte, 10)
	site := w.serveSecurely(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.Method == http.MethodPost {
			posts <- body
		}
		fmt.Fprint(answer, "the secure page")
	}))
	w.ok("engine", "start")
	w.with("SSL_CERT_FILE="+filepath.Join(w.dir, "ca.pem")).
		ok("run", "--allow", "fetch_url("+site.Listener.Addr().String()+")", "--notify", site.URL+"/hook", site.URL)
	assert.Contains(t, string(receive(w, posts)), "the secure page")
}

func TestTheProxyIsTheSessionsWhicheverShellStartedTheEngine(t *testing.T) {
	w := newWorld(t, steps(say("by proxy")))
	proxy := httptest.NewServer(w.model)
	defer proxy.Close()
	direct := httptest.NewServer(http.NotFoundHandler())
	defer direct.Close()
	// No proxy is used for 127.0.0.1, so the same server goes by another address of this host.
	address := strings.Replace(direct.URL, "127.0.0.1", "0.0.0.0", 1)
	w.ok("engine", "start")
	assert.Equal(t, "by proxy\n", w.with("SKEP_BASE_URL="+address+"/v1", "HTTP_PROXY="+proxy.URL).ok("run", "go"))
}

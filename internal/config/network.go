package config

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/net/http/httpproxy"

	"github.com/skep/skep/internal/wire"
)

// Network is a shell's way to other hosts. Each session has its own, whichever shell started the engine.
// Its zero value has no proxy, and trusts the system's certificates.
type Network struct {
	Proxy    func(*url.URL) (*url.URL, error)
	CertFile string
	CertDirs string    // separated as PATH is
	Hash     wire.Hash // equal for shells that have the same proxies and certificates
}

// Network reads the shell's variables for proxies and certificates.
func (e Env) Network() Network {
	either := func(name string) string { return cmp.Or(e.Get(name), e.Get(strings.ToLower(name))) }
	proxies := httpproxy.Config{
		HTTPProxy: either("HTTP_PROXY"), HTTPSProxy: either("HTTPS_PROXY"), NoProxy: either("NO_PROXY"),
	}
	network := Network{Proxy: proxies.ProxyFunc(), CertFile: e.Get("SSL_CERT_FILE"), CertDirs: e.Get("SSL_CERT_DIR")}
	if network.CertFile != "" && !filepath.IsAbs(network.CertFile) { // The engine works in another directory.
		network.CertFile = filepath.Join(e.Get("PWD"), network.CertFile)
	}
	network.Hash = wire.HashOf(proxies.HTTPProxy, proxies.HTTPSProxy, proxies.NoProxy, network.CertFile, network.CertDirs)
	return network
}

type proxyKey struct{}

// transports has one for each set of certificates, so that connections are used again.
var transports, _ = lru.NewWithEvict(16, func(_ string, old *http.Transport) { old.CloseIdleConnections() })

// RoundTrip makes a Network the transport of an http.Client.
func (n Network) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" {
		n.CertFile, n.CertDirs = "", ""
	}
	transport, err := n.transport()
	if err != nil {
		return nil, err
	}
	return transport.RoundTrip(request.WithContext(context.WithValue(request.Context(), proxyKey{}, n.Proxy)))
}

// TLS trusts the system's certificates and the shell's.
func (n Network) TLS() (*tls.Config, error) {
	transport, err := n.transport()
	if err != nil {
		return nil, err
	}
	return &tls.Config{RootCAs: transport.TLSClientConfig.RootCAs}, nil
}

func (n Network) transport() (*http.Transport, error) {
	version := n.version()
	if known, found := transports.Get(version); found {
		return known, nil
	}
	roots, err := n.roots()
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost, transport.MaxIdleConns = 128, 512
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	transport.Proxy = func(r *http.Request) (*url.URL, error) {
		if proxy, _ := r.Context().Value(proxyKey{}).(func(*url.URL) (*url.URL, error)); proxy != nil {
			return proxy(r.URL)
		}
		return nil, nil
	}
	transports.Add(version, transport)
	return transport, nil
}

// version changes when a certificate is added or replaced.
func (n Network) version() (version string) {
	for _, path := range append(filepath.SplitList(n.CertDirs), n.CertFile) {
		version += path + "\n"
		if info, err := os.Stat(path); err == nil {
			version += fmt.Sprintln(info.ModTime().UnixNano(), info.Size())
		}
	}
	return version
}

// roots is nil where the system's certificates are all there are.
func (n Network) roots() (*x509.CertPool, error) {
	if n.CertFile == "" && n.CertDirs == "" {
		return nil, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	for _, dir := range filepath.SplitList(n.CertDirs) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			written, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
			roots.AppendCertsFromPEM(written)
		}
	}
	if written, err := os.ReadFile(n.CertFile); n.CertFile != "" && !roots.AppendCertsFromPEM(written) {
		return nil, wire.Invalidf("SSL_CERT_FILE must name a file of PEM certificates: %w",
			cmp.Or(err, fmt.Errorf("%s has none", n.CertFile)))
	}
	return roots, nil
}

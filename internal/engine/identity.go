package engine

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"time"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
)

// ServerName is the name in a home's certificate.
const ServerName = "localhost"

// IdentityFile holds one self-signed certificate, with its key, that is authority, server and client.
// Whoever can read it is the home's owner.
func IdentityFile(h home.Home) string { return h.Engine("identity.pem") }

func ensureIdentity(h home.Home) error {
	if disk.Exists(IdentityFile(h)) {
		_, err := clientTLS(h)
		return err
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		DNSNames: []string{ServerName}, NotBefore: time.Unix(0, 0), NotAfter: time.Now().AddDate(100, 0, 0),
		IsCA: true, BasicConstraintsValid: true,
		KeyUsage:    x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	return disk.Write(IdentityFile(h), append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...))
}

func clientTLS(h home.Home) (*tls.Config, error) {
	pair, err := tls.LoadX509KeyPair(IdentityFile(h), IdentityFile(h))
	if err != nil {
		const remedy = `delete it and run "skep engine stop", so that the next engine makes another`
		return nil, &disk.Damage{Path: IdentityFile(h), Cause: err, Remedy: remedy}
	}
	roots := x509.NewCertPool()
	roots.AddCert(pair.Leaf)
	return &tls.Config{
		ServerName: ServerName, RootCAs: roots, Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS13,
	}, nil
}

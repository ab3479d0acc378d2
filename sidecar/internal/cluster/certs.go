package cluster

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/weir-sidecar/weir/sidecar/config"
)

const (
	// PeerName is the DNS name that every sidecar's certificate must have. One certificate thus serves
	// all hosts, and other certificates from a company's authority are refused.
	PeerName      = "weir-sidecar"
	authorityName = "Weir authority"

	year                       = 365 * 24 * time.Hour
	authorityLife, sidecarLife = 20 * year, 2 * year
	expiryNotice               = 30 * 24 * time.Hour
)

func loadTLS(files *config.PeerTLS) (*tls.Config, error) {
	pair, err := tls.LoadX509KeyPair(files.Cert, files.Key)
	if err == nil {
		err = pair.Leaf.VerifyHostname(PeerName)
	}
	if err != nil {
		return nil, fmt.Errorf("cluster.tls: %w", err)
	}
	data, err := os.ReadFile(files.CA)
	trusted := x509.NewCertPool()
	if !trusted.AppendCertsFromPEM(data) {
		err = cmp.Or(err, fmt.Errorf("%s holds no certificate in PEM", files.CA))
		return nil, fmt.Errorf("cluster.tls.ca: %w", err)
	}
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{pair},
		ServerName:             PeerName,
		SessionTicketsDisabled: true,
		RootCAs:                trusted,
		ClientCAs:              trusted,
		ClientAuth:             tls.RequireAndVerifyClientCert,
		VerifyConnection: func(state tls.ConnectionState) error {
			return state.PeerCertificates[0].VerifyHostname(PeerName)
		},
	}, nil
}

// CheckCertificate returns an error if this sidecar's certificate cannot be loaded, or expires within 30 days.
func (l *Link) CheckCertificate(now time.Time) error {
	if l.files == nil {
		return nil
	}
	settings, err := loadTLS(l.files)
	if err != nil {
		return err
	}
	if end := settings.Certificates[0].Leaf.NotAfter; end.Sub(now) < expiryNotice {
		return fmt.Errorf(`%s is valid only until %s; "weir certs" renews it`, l.files.Cert, end.Format(time.DateOnly))
	}
	return nil
}

// IsForeign reports whether a file holds a certificate that [Issue] did not make.
func IsForeign(certFile string) bool {
	data, _ := os.ReadFile(certFile)
	block, _ := pem.Decode(data)
	if block == nil {
		return false
	}
	cert, err := x509.ParseCertificate(block.Bytes)
	return err == nil && cert.Issuer.CommonName != authorityName
}

// Issued are the files that [Issue] wrote or found.
type Issued struct {
	config.PeerTLS
	AuthorityKey string
	Until        time.Time
	// Renewed is set if the authority was there before.
	Renewed bool
}

// Issue makes the sidecars' certificate in a folder, and a certificate authority if the folder has none.
// It never replaces a key, so hosts can switch to a renewed certificate one at a time.
func Issue(dir string, now time.Time) (Issued, error) {
	inDir := func(name string) string { return filepath.Join(dir, name) }
	out := Issued{
		PeerTLS:      config.PeerTLS{CA: inDir("ca.pem"), Cert: inDir("cert.pem"), Key: inDir("key.pem")},
		AuthorityKey: inDir("ca-key.pem"),
		Until:        now.Add(sidecarLife),
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return out, err
	}
	// Both certificates are valid from a year ago, for hosts whose clocks are behind.
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: authorityName}, NotBefore: now.Add(-year), NotAfter: now.Add(authorityLife),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	out.Renewed = exists(out.CA)
	if !out.Renewed {
		if exists(out.Cert) {
			return out, fmt.Errorf("%s is there without its authority, %s; choose an empty folder", out.Cert, out.CA)
		}
		if err := writeCertificate(out.CA, out.AuthorityKey, template, nil); err != nil {
			return out, err
		}
	}
	authority, err := tls.LoadX509KeyPair(out.CA, out.AuthorityKey)
	if err != nil {
		return out, fmt.Errorf("a renewal needs the authority and its key: %w", err)
	}
	return out, writeCertificate(out.Cert, out.Key, &x509.Certificate{
		Subject:     pkix.Name{CommonName: PeerName},
		DNSNames:    []string{PeerName},
		NotBefore:   template.NotBefore,
		NotAfter:    out.Until,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, &authority)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// writeCertificate writes a self-signed certificate if authority is nil.
func writeCertificate(path, keyPath string, template *x509.Certificate, authority *tls.Certificate) error {
	key, err := ensureKey(keyPath)
	if err != nil {
		return err
	}
	authority = cmp.Or(authority, &tls.Certificate{Leaf: template, PrivateKey: key})
	der, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, key.Public(), authority.PrivateKey)
	if err != nil {
		return err
	}
	return writePEM(path, "CERTIFICATE", der, 0o644)
}

func ensureKey(path string) (*ecdsa.PrivateKey, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		der, _ := x509.MarshalPKCS8PrivateKey(key)
		return key, writePEM(path, "PRIVATE KEY", der, 0o600)
	}
	if block, _ := pem.Decode(data); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, ok := parsed.(*ecdsa.PrivateKey); ok {
			return key, nil
		}
	}
	return nil, cmp.Or(err, fmt.Errorf("%s is not a key that this command made; choose an empty folder", path))
}

func writePEM(path, kind string, der []byte, mode os.FileMode) error {
	data := pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
	return renameio.WriteFile(path, data, mode, renameio.WithTempDir(filepath.Dir(path)))
}

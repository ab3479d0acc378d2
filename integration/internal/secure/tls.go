package secure

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/weir-sidecar/weir/integration/credentials"
)

// Handshake puts TLS on a connection to a host.
func Handshake(ctx context.Context, conn net.Conn, host string, files credentials.TLS) (net.Conn, error) {
	settings := &tls.Config{ServerName: cmp.Or(files.ServerName, host), MinVersion: tls.VersionTLS12}
	if files.CA != "" {
		data, err := os.ReadFile(files.CA)
		settings.RootCAs = x509.NewCertPool()
		if !settings.RootCAs.AppendCertsFromPEM(data) {
			return nil, fmt.Errorf("tls.ca: %w", cmp.Or(err, fmt.Errorf("%s holds no certificate in PEM", files.CA)))
		}
	}
	if files.Cert != "" {
		pair, err := tls.LoadX509KeyPair(files.Cert, files.Key)
		if err != nil {
			return nil, fmt.Errorf("tls.cert and tls.key: %w", err)
		}
		// Sent whatever authorities the server lists, so that it fails for the true reason.
		settings.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return &pair, nil
		}
	}
	// The same checks, but for certificates that name their host only as keytool's do by default.
	settings.InsecureSkipVerify = true
	settings.VerifyConnection = func(state tls.ConnectionState) error {
		return verify(state.PeerCertificates, settings.RootCAs, settings.ServerName)
	}
	secured := tls.Client(conn, settings)
	err := secured.HandshakeContext(ctx)
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	_, misnamed := errors.AsType[x509.HostnameError](err)
	_, unvouched := errors.AsType[x509.UnknownAuthorityError](err)
	switch {
	case err == nil:
		return secured, nil
	case plain:
		return nil, errors.New("it does not speak TLS on this port")
	case misnamed:
		return nil, fmt.Errorf("%w; tls.server_name says which name to expect", err)
	case unvouched:
		return nil, fmt.Errorf("%w; tls.ca says whom to trust", err)
	}
	return nil, fmt.Errorf("the TLS handshake failed: %w", cmp.Or(context.Cause(ctx), err))
}

func verify(chain []*x509.Certificate, trusted *x509.CertPool, name string) error {
	leaf := chain[0]
	options := x509.VerifyOptions{Roots: trusted, Intermediates: x509.NewCertPool(), DNSName: name}
	for _, c := range chain[1:] {
		options.Intermediates.AddCert(c)
	}
	if len(leaf.DNSNames)+len(leaf.IPAddresses) == 0 {
		options.DNSName = ""
		if !strings.EqualFold(leaf.Subject.CommonName, name) {
			return fmt.Errorf("its certificate is for %.100q, not %s; tls.server_name says which name to expect",
				leaf.Subject.CommonName, name)
		}
	}
	_, err := leaf.Verify(options)
	return err
}

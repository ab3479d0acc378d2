package wiring

import (
	"bytes"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// TokenVariable is the environment variable that may hold the API's token.
// There is no flag for the token itself, as any user can read a command line.
const TokenVariable = "WEIR_TOKEN"

// LocalClient returns a client for the sidecar of a configuration file. Without a path it takes the defaults.
func (p Parts) LocalClient(path string) (client api.Client, err error) {
	c := new(config.Default())
	if path != "" {
		c, err = config.Peek(path, p.Drivers)
		if err != nil {
			return client, err
		}
	}
	client, err = api.Locate(c.Listen, c.StateDir)
	if err != nil || c.TLS == nil {
		return client, err
	}
	if host, port, _ := net.SplitHostPort(client.Address); host == "" || net.ParseIP(host).IsUnspecified() {
		client.Address = net.JoinHostPort("localhost", port)
	}
	client.TLS, err = trustOnly(c.TLS.Cert)
	return client, err
}

// trustOnly accepts the sidecar's own certificate, which need not name the address that it is reached by.
func trustOnly(path string) (*tls.Config, error) {
	data, err := os.ReadFile(path)
	own, _ := pem.Decode(data)
	if own == nil {
		return nil, errors.Join(fmt.Errorf("tls.cert: no certificate in %s", path), err)
	}
	return &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
		if !bytes.Equal(state.PeerCertificates[0].Raw, own.Bytes) {
			return fmt.Errorf("its certificate is not that in %s", path)
		}
		return nil
	}}, nil
}

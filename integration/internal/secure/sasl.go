// Package secure is the client's side of TLS and SASL, for Nimbus and ZooKeeper. SASL only
// proves who the client is: neither server offers its security layers.
package secure

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/weir-sidecar/weir/integration/credentials"
	"github.com/weir-sidecar/weir/internal/text"
)

// Server is what a kind of server calls itself.
type Server struct {
	// DigestURI is fixed, whatever the server's host.
	DigestURI string
	// Service is the default first part of its Kerberos principal.
	Service string
}

// Conversation is one login.
type Conversation interface {
	// Step answers the server's token, which is nil at first. Once it is done, nothing
	// is left but to send the answer, unless that is nil, and to hear the verdict.
	Step(token []byte) (answer []byte, done bool, err error)
}

// Login starts conversations as one identity. It is safe for concurrent use.
type Login struct {
	who    credentials.SASL
	server Server

	mu      sync.Mutex
	tickets map[string]ticket
}

// NewLogin returns nil if who is.
func NewLogin(who *credentials.SASL, server Server) *Login {
	if who == nil {
		return nil
	}
	return &Login{who: *who, server: server, tickets: map[string]ticket{}}
}

// Mechanism is the name by which the server knows it.
func (l *Login) Mechanism() string { return l.who.Mechanism }

// Name is the user or principal.
func (l *Login) Name() string { return cmp.Or(l.who.Username, l.who.Principal) }

// Begin prepares to log in to a host, for which it may have to ask the KDC.
func (l *Login) Begin(host string) (Conversation, error) {
	switch l.who.Mechanism {
	case credentials.Kerberos:
		return l.beginKerberos(host)
	case credentials.DigestMD5:
		password, err := text.ReadPassword(l.who.PasswordFile, l.who.PasswordEnv)
		return &digest{user: l.who.Username, password: password, uri: l.server.DigestURI}, err
	}
	return nil, fmt.Errorf("%q is not a mechanism of SASL that Weir speaks", l.who.Mechanism)
}

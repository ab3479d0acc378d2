package secure

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	identity "github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"github.com/jcmturner/gokrb5/v8/types"
)

const renewalRetry = 30 * time.Second

// ticket is for one server. It is replaced after half of its life, so that the other half
// bridges an outage of the KDC.
type ticket struct {
	messages.Ticket
	key           types.EncryptionKey
	holder        *identity.Credentials
	renew, expire time.Time
}

func (l *Login) beginKerberos(host string) (Conversation, error) {
	server, _, _ := strings.Cut(cmp.Or(l.who.Service, l.server.Service), "@")
	server = strings.TrimSuffix(server, "/_HOST")
	if !strings.Contains(server, "/") {
		server += "/" + fullName(host)
	}
	l.mu.Lock()
	held := l.tickets[server]
	if now := time.Now(); now.After(held.renew) && now.Before(held.expire) {
		// A silent KDC takes longer than a connection may. The library bounds the wait.
		waiting := held
		waiting.renew = now.Add(renewalRetry)
		l.tickets[server] = waiting
		go l.renew(server) //nolint:errcheck // Once the ticket has expired, the next attempt's error is told.
	}
	l.mu.Unlock()
	if time.Now().Before(held.expire) {
		return &kerberos{ticket: held}, nil
	}
	held, err := l.renew(server)
	return &kerberos{ticket: held}, err
}

func (l *Login) renew(server string) (ticket, error) {
	fresh, err := l.askKDC(server)
	if err != nil {
		return fresh, fmt.Errorf("get a Kerberos ticket of %s for %s: %w", l.who.Principal, server, err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tickets[server] = fresh
	return fresh, nil
}

// askKDC logs in from the keytab each time, so no limit on renewals ever ends the sidecar's access.
func (l *Login) askKDC(server string) (ticket, error) {
	settings, err := readKrb5Conf(cmp.Or(l.who.Krb5Conf, os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if err != nil {
		return ticket{}, err
	}
	keys, err := keytab.Load(l.who.Keytab)
	if err != nil {
		if _, unreadable := errors.AsType[*os.PathError](err); !unreadable {
			// The library's message quotes the file.
			err = fmt.Errorf("%s is not a keytab", l.who.Keytab)
		}
		return ticket{}, err
	}
	user, realm, _ := strings.Cut(l.who.Principal, "@")
	if name, ofHost := strings.CutSuffix(user, "/_HOST"); ofHost {
		host, _ := os.Hostname()
		user = name + "/" + fullName(host)
	}
	realm = cmp.Or(realm, settings.LibDefaults.DefaultRealm)
	kdc := client.NewWithKeytab(user, realm, keys, settings, client.DisablePAFXFAST(true))
	defer kdc.Destroy()
	request, err := messages.NewASReqForTGT(realm, settings, kdc.Credentials.CName())
	if err != nil {
		return ticket{}, err
	}
	asked := time.Now()
	granting, err := kdc.ASExchange(realm, request, 0)
	if err != nil {
		return ticket{}, err
	}
	_, reply, err := kdc.TGSREQGenerateAndExchange(
		types.NewPrincipalName(nametype.KRB_NT_PRINCIPAL, server),
		realm,
		granting.Ticket,
		granting.DecryptedEncPart.Key,
		false,
	)
	if err != nil {
		return ticket{}, err
	}
	// Both of these times are on the KDC's clock.
	life := reply.DecryptedEncPart.EndTime.Sub(granting.DecryptedEncPart.AuthTime)
	return ticket{reply.Ticket, reply.DecryptedEncPart.Key, kdc.Credentials, asked.Add(life / 2), asked.Add(life)}, nil
}

// fullName adds the domain to a short name, as principals have it.
func fullName(host string) string {
	if !strings.Contains(host, ".") && host != "localhost" {
		if canonical, err := net.LookupCNAME(host); err == nil {
			host = strings.TrimSuffix(canonical, ".")
		}
	}
	return strings.ToLower(host)
}

// kerberos is GSSAPI, of RFC 4752. The server proves itself by signing its offer.
type kerberos struct {
	ticket
	presented bool
}

func (k *kerberos) Step(token []byte) ([]byte, bool, error) {
	if !k.presented {
		k.presented = true
		request, err := spnego.NewKRB5TokenAPREQ(
			&client.Client{Credentials: k.holder},
			k.Ticket,
			k.key,
			[]int{gssapi.ContextFlagInteg, gssapi.ContextFlagConf},
			nil,
		)
		if err != nil {
			return nil, false, err
		}
		answer, err := request.Marshal()
		return answer, false, err
	}
	if len(token) == 0 {
		return []byte{}, false, nil
	}
	const noSecurityLayer = 1
	var offer gssapi.WrapToken
	if err := offer.Unmarshal(token, true); err != nil {
		return nil, false, errors.New("its answer to the ticket is not understood; Weir needs keys of AES")
	}
	if genuine, _ := offer.Verify(k.key, keyusage.GSSAPI_ACCEPTOR_SEAL); !genuine {
		return nil, false, errors.New("it could not read the ticket, so it is not the server that it should be")
	}
	if len(offer.Payload) == 0 || offer.Payload[0]&noSecurityLayer == 0 {
		return nil, false, errors.New(`it demands a security layer, and Weir speaks only "auth"`)
	}
	choice, err := gssapi.NewInitiatorWrapToken([]byte{noSecurityLayer, 0, 0, 0}, k.key)
	if err != nil {
		return nil, false, err
	}
	answer, err := choice.Marshal()
	return answer, true, err
}

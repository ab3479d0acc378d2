package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/integration/credentials"
	"github.com/weir-sidecar/weir/internal/text"
	"github.com/weir-sidecar/weir/plugins/engine"
)

const maxBrokers, maxAddressLength = 64, 300

// Cluster is a set of brokers that the operator trusts with credentials.
type Cluster struct {
	// Brokers are each host:port. Aliases are other addresses by which topologies know
	// the cluster, and are never contacted.
	Brokers, Aliases []string
	// TLS can have no ServerName.
	TLS *credentials.TLS
	// SASL's mechanism is PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or GSSAPI. It can have no Krb5Conf.
	// Without a keytab, the ticket cache must be kept fresh by other means.
	SASL *credentials.SASL
}

// route is the cluster to ask about a subscription.
type route struct {
	Cluster
	// discovered is set for brokers that only a topology has named.
	discovered bool
}

var brokerAddress = regexp.MustCompile(`^(?:\w+://)?((?:[\w.-]+|\[[\da-fA-F:.]+\]):\d{1,5})$`)

// routeFor never mixes a topology's addresses with the operator's credentials: where they
// name a configured cluster, only that cluster's own brokers are used.
func (o Options) routeFor(s engine.Subscription) (route, error) {
	if s.Refusal != "" {
		return route{}, errors.New(s.Refusal)
	}
	if len(s.Brokers) > maxBrokers {
		return route{}, fmt.Errorf("it names %d brokers, over the limit of %d", len(s.Brokers), maxBrokers)
	}
	var named []string
	for _, broker := range s.Brokers {
		match := brokerAddress.FindStringSubmatch(broker)
		if match == nil || len(broker) > maxAddressLength {
			return route{}, fmt.Errorf("its broker %.80q is not HOST:PORT", broker)
		}
		named = append(named, strings.ToLower(match[1]))
	}
	isNamed := func(address string) bool { return slices.Contains(named, strings.ToLower(address)) }
	for _, c := range o.Clusters {
		if slices.ContainsFunc(c.Brokers, isNamed) || slices.ContainsFunc(c.Aliases, isNamed) {
			return route{Cluster: c}, nil
		}
	}
	slices.Sort(named)
	r := route{Cluster: Cluster{Brokers: named}, discovered: !s.Configured}
	switch {
	case len(named) == 0:
		return r, errors.New("its brokers are not known; give them under sources in its entry")
	case r.discovered && o.OnlyConfigured:
		return r, fmt.Errorf(
			"only the topology names %s, and discovery is off; to allow it, add under kafka.clusters %s",
			named[0],
			clusterLine(named, s.Protocol),
		)
	case s.Protocol == "SSL":
		r.TLS = &credentials.TLS{}
	case s.Protocol != "" && s.Protocol != "PLAINTEXT":
		return r, fmt.Errorf("%s wants %.20s, and Weir has credentials only for the brokers in kafka.clusters",
			named[0], s.Protocol)
	}
	return r, nil
}

// clusterLine returns the YAML of an item of kafka.clusters.
func clusterLine(brokers []string, protocol string) string {
	line := `{brokers: ["` + strings.Join(brokers, `", "`) + `"]`
	if strings.HasSuffix(protocol, "SSL") {
		line += ", tls: {}"
	}
	if strings.HasPrefix(protocol, "SASL") {
		line += ", sasl: {mechanism: MECHANISM, username: USER, password_file: FILE}"
	}
	return line + "}"
}

// identity changes with the files too, so that renewed credentials take no restart.
func (c Cluster) identity() string {
	tls := cmp.Or(c.TLS, &credentials.TLS{})
	sasl := cmp.Or(c.SASL, &credentials.SASL{})
	id := fmt.Sprint(c.Brokers, c.TLS != nil, *tls, *sasl)
	for _, path := range []string{tls.CA, tls.Cert, tls.Key, sasl.PasswordFile} {
		if info, err := os.Stat(path); err == nil {
			id += fmt.Sprint(" ", info.Size(), info.ModTime().UnixNano())
		}
	}
	return id
}

// settings are librdkafka's. None of their values but the addresses comes from a topology.
type settings map[string]string

func (c Cluster) settings() (settings, error) {
	s := settings{"bootstrap.servers": strings.Join(c.Brokers, ",")}
	protocol := "plaintext"
	optional := settings{}
	if tls := c.TLS; tls != nil {
		if tls.ServerName != "" {
			return nil, errors.New("a broker's certificate must name its host, so TLS takes no server name")
		}
		protocol = "ssl"
		optional = settings{
			"ssl.ca.location":          tls.CA,
			"ssl.certificate.location": tls.Cert,
			"ssl.key.location":         tls.Key,
		}
	}
	if sasl := c.SASL; sasl != nil {
		if sasl.Krb5Conf != "" {
			return nil, errors.New("SASL takes no path of a krb5.conf for Kafka; set KRB5_CONFIG instead")
		}
		protocol, s["sasl.mechanism"] = "sasl_"+protocol, sasl.Mechanism
		optional["sasl.username"] = sasl.Username
		optional["sasl.kerberos.service.name"] = sasl.Service
		optional["sasl.kerberos.principal"] = sasl.Principal
		optional["sasl.kerberos.keytab"] = sasl.Keytab
		if sasl.Mechanism == "GSSAPI" && sasl.Keytab == "" {
			s["sasl.kerberos.min.time.before.relogin"] = "0"
		}
		if sasl.PasswordFile+sasl.PasswordEnv != "" {
			var err error
			if s["sasl.password"], err = text.ReadPassword(sasl.PasswordFile, sasl.PasswordEnv); err != nil {
				return nil, fmt.Errorf("read the password: %w", err)
			}
		}
	}
	s["security.protocol"] = protocol
	for key, value := range optional {
		if value != "" {
			s[key] = value
		}
	}
	return s, nil
}

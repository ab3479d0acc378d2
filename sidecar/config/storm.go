package config

import (
	"cmp"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/internal/strictyaml"
)

// maxSocketPath is what fits a Unix socket's address on every system.
const maxSocketPath = 103

// Storm locates a Storm cluster.
type Storm struct {
	// Nimbus lists the seeds, each as host:port once validated.
	Nimbus []string `yaml:"nimbus"`
	// Config is a storm.yaml. [Load] takes from it what is left out here and in Cluster.ZooKeeper.
	Config string `yaml:"config"`
	// Timeout bounds each request to Nimbus.
	Timeout time.Duration `yaml:"timeout"`
	// CallsPerSecond bounds those requests. Zero means 50.
	CallsPerSecond float64 `yaml:"calls_per_second"`
	// Nimbus has TLS on a port of its own, and no SASL there.
	TLS  *ClientTLS `yaml:"tls"`
	SASL *SASL      `yaml:"sasl"`
	// ProbeSocket is where probes report. Empty means the path in Nimbus's settings.
	ProbeSocket string `yaml:"probe_socket"`
	// WorkerUsers may run any topology's workers, besides root and the sidecar's own user.
	WorkerUsers []string `yaml:"worker_users"`
}

// DefaultStorm returns the settings for a Storm cluster with the given seeds.
func DefaultStorm(nimbus ...string) *Storm {
	return &Storm{Nimbus: nimbus, Timeout: 5 * time.Second, WorkerUsers: []string{"storm"}}
}

// ClientTLS holds the paths of PEM files. Without CA the system's authorities count.
type ClientTLS struct {
	CA   string `yaml:"ca"`
	Cert string `yaml:"cert"`
	Key  string `yaml:"key"`
	// ServerName is what the server's certificate must name, if not its host.
	ServerName string `yaml:"server_name"`
}

const digestMD5, kerberos = "DIGEST-MD5", "GSSAPI"

// SASL says who Weir is to Nimbus or ZooKeeper.
type SASL struct {
	// Mechanism is DIGEST-MD5 or GSSAPI. If it is empty, the other fields say which.
	Mechanism    string `yaml:"mechanism"`
	Username     string `yaml:"username"`
	PasswordFile string `yaml:"password_file"`
	// PasswordEnv names an environment variable, in place of the file.
	PasswordEnv string `yaml:"password_env"`
	// These are for GSSAPI. A principal may have _HOST for the host's name.
	Principal string `yaml:"principal"`
	Keytab    string `yaml:"keytab"`
	Service   string `yaml:"service"`
	Krb5Conf  string `yaml:"krb5_conf"`
}

func (v validator) storm(s *Storm) {
	const path = "engine.storm"
	if len(s.Nimbus) == 0 && !v.Faulty(path+".config") {
		v.Faultf(path+".nimbus", "at least one Nimbus is required, such as nimbus: [localhost:6627]")
	}
	v.addresses(path+".nimbus", s.Nimbus, nimbusPort)
	v.connection(path, s.Timeout, s.CallsPerSecond, s.ProbeSocket)
	if v.credentials(path, s.TLS, s.SASL); s.TLS != nil && s.SASL != nil {
		v.Faultf(path+".sasl", "Nimbus has no SASL on its port for TLS; keep one of tls and sasl")
	}
}

// connection checks the keys that both engines have.
func (v validator) connection(path string, timeout time.Duration, rate float64, socket string) {
	if timeout <= 0 {
		v.Faultf(path+".timeout", "must be above 0s")
	}
	if (rate != 0 || v.Has(path+".calls_per_second")) && !(rate >= 1 && rate <= 10_000) {
		v.Faultf(path+".calls_per_second", "must be from 1 to 10000")
	}
	if len(socket) > maxSocketPath {
		v.Faultf(path+".probe_socket", "%s has %d bytes, and a socket's path may have %d", socket, len(socket), maxSocketPath)
	}
}

// addresses adds the port to those that have none.
func (v validator) addresses(path string, list []string, port string) {
	for i, given := range list {
		if address, err := withPort(given, port); err != nil {
			v.report(item(path, i), err)
		} else {
			list[i] = address
		}
	}
}

func (v validator) credentials(path string, t *ClientTLS, s *SASL) {
	if t != nil && (t.Cert == "") != (t.Key == "") {
		v.Faultf(path+".tls", "cert and key go together")
	}
	if s == nil {
		return
	}
	path += ".sasl"
	s.Mechanism = s.mechanism()
	v.report(path+".mechanism", strictyaml.OneOf(s.Mechanism, []string{digestMD5, kerberos}))
	switch {
	case v.Faulty(path):
	case s.Mechanism == kerberos && (s.Principal == "" || s.Keytab == "" || s.Username+s.PasswordFile+s.PasswordEnv != ""):
		v.Faultf(path, "GSSAPI takes a principal and a keytab, and no username or password")
	case s.Mechanism == digestMD5 && (s.Username == "" || !v.password(path, s.PasswordFile, s.PasswordEnv) || s.Principal+s.Keytab+s.Service+s.Krb5Conf != ""):
		v.Faultf(path, "DIGEST-MD5 takes a username and a password_file or password_env, and GSSAPI a principal and a keytab")
	}
}

func (s *SASL) mechanism() string {
	given := strings.ToUpper(s.Mechanism)
	if given == "KERBEROS" || given == "" && s.Principal+s.Keytab != "" {
		return kerberos
	}
	return cmp.Or(given, digestMD5)
}

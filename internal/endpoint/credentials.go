package endpoint

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/weir-sidecar/weir/internal/strictyaml"
)

// TLS holds the paths of PEM files. Without CA the system's authorities count.
type TLS struct {
	CA   string `yaml:"ca"`
	Cert string `yaml:"cert"`
	Key  string `yaml:"key"`
	// ServerName is what the server's certificate must name, if not its host.
	ServerName string `yaml:"server_name"`
}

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

// The mechanisms of [SASL].
const (
	DigestMD5 = "DIGEST-MD5"
	Kerberos  = "GSSAPI"
)

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// CheckPassword checks password_file and password_env, and reports whether either is given.
func CheckPassword(v Document, parent, file, variable string) bool {
	if file != "" && variable != "" {
		v.Faultf(parent+".password_env", "keep one of password_file and password_env")
	} else if variable != "" && !variableName.MatchString(variable) {
		// Not quoted, as it may be the password itself.
		v.Faultf(
			parent+".password_env",
			"must be the name of an environment variable, without $, such as WEIR_PASSWORD",
		)
	}
	return file+variable != ""
}

// CheckCredentials checks tls and sasl under path, and fills in the mechanism. Either may be nil.
func CheckCredentials(v Document, path string, t *TLS, s *SASL) {
	if t != nil && (t.Cert == "") != (t.Key == "") {
		v.Faultf(path+".tls", "cert and key go together")
	}
	if s == nil {
		return
	}
	path += ".sasl"
	s.Mechanism = s.EffectiveMechanism()
	Report(v, path+".mechanism", strictyaml.OneOf(s.Mechanism, []string{DigestMD5, Kerberos}))
	switch {
	case v.Faulty(path):
	case s.Mechanism == Kerberos &&
		(s.Principal == "" || s.Keytab == "" || s.Username+s.PasswordFile+s.PasswordEnv != ""):
		v.Faultf(path, "GSSAPI takes a principal and a keytab, and no username or password")
	case s.Mechanism == DigestMD5 && (s.Username == "" ||
		!CheckPassword(v, path, s.PasswordFile, s.PasswordEnv) ||
		s.Principal+s.Keytab+s.Service+s.Krb5Conf != ""):
		v.Faultf(
			path,
			"DIGEST-MD5 takes a username and a password_file or password_env, and GSSAPI a principal and a keytab",
		)
	}
}

// EffectiveMechanism is the one that is given, or else the one that the other fields imply.
func (s *SASL) EffectiveMechanism() string {
	given := strings.ToUpper(s.Mechanism)
	if given == "KERBEROS" || given == "" && s.Principal+s.Keytab != "" {
		return Kerberos
	}
	return cmp.Or(given, DigestMD5)
}

// ResolvePaths calls resolve for each path under parent's tls and sasl. Either may be nil.
func ResolvePaths(resolve func(key string, path *string), parent string, t *TLS, s *SASL) {
	if t != nil {
		resolve(parent+".tls.ca", &t.CA)
		resolve(parent+".tls.cert", &t.Cert)
		resolve(parent+".tls.key", &t.Key)
	}
	if s != nil {
		resolve(parent+".sasl.password_file", &s.PasswordFile)
		resolve(parent+".sasl.keytab", &s.Keytab)
		resolve(parent+".sasl.krb5_conf", &s.Krb5Conf)
	}
}

// HasCert reports whether the client shows a certificate. t may be nil.
func (t *TLS) HasCert() bool { return t != nil && t.Cert != "" }

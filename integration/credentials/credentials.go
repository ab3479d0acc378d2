// Package credentials says who Weir is to Nimbus, Heron, ZooKeeper and Kafka. Every file
// is read when a connection is made, so a new password, key or certificate needs no restart.
package credentials

// TLS holds the paths of PEM files. Without CA the system's authorities count.
type TLS struct {
	CA string
	// Cert and Key are for a server that asks who its client is.
	Cert, Key string
	// ServerName, unless empty, is what the server's certificate must name in place of its host.
	ServerName string
}

// The mechanisms of [SASL] for Nimbus and ZooKeeper. Kafka also has PLAIN and SCRAM.
const (
	DigestMD5 = "DIGEST-MD5"
	Kerberos  = "GSSAPI"
)

// SASL is a password, or a Kerberos principal.
type SASL struct {
	Mechanism string
	// These are for every mechanism but Kerberos. PasswordEnv names an environment variable, in place of the file.
	Username, PasswordFile, PasswordEnv string
	// Principal may have _HOST in place of this host's name. Service is the first part of the
	// server's principal, if it is not the usual one.
	Principal, Keytab, Service string
	// Krb5Conf defaults to the file in KRB5_CONFIG, and then to /etc/krb5.conf.
	Krb5Conf string
}

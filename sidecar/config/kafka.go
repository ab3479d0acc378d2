package config

import (
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/internal/endpoint"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/internal/text"
)

// Kafka says which brokers are asked about the spouts' input, and how.
type Kafka struct {
	// Discover lets Weir ask brokers that only a topology names. They get no credentials.
	Discover bool `yaml:"discover"`
	// Timeout bounds one query of a spout's offsets. A cycle does not wait that long.
	Timeout  time.Duration  `yaml:"timeout"`
	Clusters []KafkaCluster `yaml:"clusters"`
}

// KafkaCluster is used for each spout that names any of its brokers or aliases.
type KafkaCluster struct {
	Brokers []string `yaml:"brokers"`
	// Aliases are other addresses by which topologies know it. They are never contacted.
	Aliases []string   `yaml:"aliases"`
	TLS     *KafkaTLS  `yaml:"tls"`
	SASL    *KafkaSASL `yaml:"sasl"`
}

// KafkaTLS holds the paths of PEM files. Without CA the system's authorities count.
type KafkaTLS struct {
	CA   string `yaml:"ca"`
	Cert string `yaml:"cert"`
	Key  string `yaml:"key"`
}

// KafkaSASL says who Weir is to the brokers.
type KafkaSASL struct {
	Mechanism    string `yaml:"mechanism"`
	Username     string `yaml:"username"`
	PasswordFile string `yaml:"password_file"`
	// PasswordEnv names an environment variable, in place of the file.
	PasswordEnv string `yaml:"password_env"`
	// These are for GSSAPI.
	Principal string `yaml:"principal"`
	Keytab    string `yaml:"keytab"`
	Service   string `yaml:"service"`
}

// Source says what a spout reads from Kafka. What it leaves out is taken from the spout's own settings.
type Source struct {
	Brokers []string `yaml:"brokers"`
	Topics  []string `yaml:"topics"`
	// Pattern is a regular expression for whole names of topics.
	Pattern string `yaml:"pattern"`
	Group   string `yaml:"group"`
}

func validateKafka(v validator, k Kafka) {
	if k.Timeout <= 0 {
		v.Faultf("kafka.timeout", "must be above 0s")
	}
	if len(k.Clusters) > maxEntries {
		v.Faultf("kafka.clusters", "%d are over the limit of %d", len(k.Clusters), maxEntries)
		return
	}
	owners := map[string]int{}
	for i, c := range k.Clusters {
		path := item("kafka.clusters", i)
		if len(c.Brokers) == 0 {
			v.Faultf(path+".brokers", "at least one is required, such as brokers: [kafka:9092]")
		}
		validateBrokers(v, path+".brokers", c.Brokers)
		validateBrokers(v, path+".aliases", c.Aliases)
		for _, address := range slices.Concat(c.Brokers, c.Aliases) {
			if owner, taken := owners[strings.ToLower(address)]; taken && owner != i {
				v.Faultf(path, "%s already belongs to kafka.clusters[%d]", address, owner)
			}
			owners[strings.ToLower(address)] = i
		}
		if t := c.TLS; t != nil && (t.Cert == "") != (t.Key == "") {
			v.Faultf(path+".tls", "cert and key go together")
		}
		if c.SASL != nil {
			validateKafkaSASL(v, path+".sasl", c.SASL)
		}
	}
}

func validateBrokers(v validator, path string, addresses []string) {
	for i, address := range addresses {
		host, port, _ := net.SplitHostPort(address)
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || !endpoint.ValidHost(host) {
			v.Faultf(item(path, i), "%q is not one HOST:PORT; write several as a list, [a:9092, b:9092]", address)
		}
	}
}

func validateKafkaSASL(v validator, path string, s *KafkaSASL) {
	s.Mechanism = strings.ToUpper(s.Mechanism)
	v.report(
		path+".mechanism",
		strictyaml.OneOf(s.Mechanism, []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "GSSAPI"}),
	)
	switch kerberos := s.Mechanism == "GSSAPI"; {
	case v.Faulty(path):
	case kerberos && (s.Principal == "" || s.Username != "" || s.PasswordFile+s.PasswordEnv != ""):
		v.Faultf(path, "GSSAPI takes a principal, and no username or password")
	case kerberos && strings.ContainsAny(s.Principal+s.Keytab, "\"$`\\ ;&|<>()'"):
		// librdkafka hands them to a shell, to run kinit.
		v.Faultf(
			path,
			"the principal and the keytab's path may have no blanks, quotes or other characters that a shell reads",
		)
	case !kerberos && (s.Username == "" ||
		!endpoint.CheckPassword(v, path, s.PasswordFile, s.PasswordEnv) ||
		s.Principal+s.Keytab+s.Service != ""):
		v.Faultf(
			path,
			"%s takes a username and a password_file or password_env, and no principal, keytab or service",
			s.Mechanism,
		)
	}
}

func validateSources(v validator, path string, sources map[string]Source) {
	for _, spout := range slices.Sorted(maps.Keys(sources)) {
		s, path := sources[spout], path+"."+spout
		validateBrokers(v, path+".brokers", s.Brokers)
		for i, topic := range s.Topics {
			if !text.IsTopic(topic) {
				v.Faultf(
					item(path+".topics", i),
					"%q is not a topic's name; write several as a list, and a regular expression as pattern",
					topic,
				)
			}
		}
		if len(s.Pattern) > maxPattern {
			v.Faultf(path+".pattern", "is longer than the limit of %d bytes", maxPattern)
		} else if _, err := regexp.Compile(s.Pattern); err != nil {
			v.report(path+".pattern", err)
		}
	}
}

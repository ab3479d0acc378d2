//go:build cluster

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
)

const kafkaPassword = "open sesame"

// kafkaKeys is the folder of one self-signed pair, which serves the broker and its clients alike.
var kafkaKeys string

// makeKafkaKeys returns the settings of a listener that wants both a certificate and a password.
func makeKafkaKeys() (_ map[string]string, err error) {
	kafkaKeys, err = os.MkdirTemp("", "weir-keys-")
	if err != nil {
		return nil, err
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "broker"},
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(24 * time.Hour),
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})
	return map[string]string{
			"ssl.keystore.type":              "PEM",
			"ssl.keystore.key":               string(keyPEM),
			"ssl.keystore.certificate.chain": string(certPEM),
			"ssl.truststore.type":            "PEM",
			"ssl.truststore.certificates":    string(certPEM),
			"ssl.client.auth":                "required",
			"sasl.enabled.mechanisms":        "PLAIN,SCRAM-SHA-512",
			"plain.sasl.jaas.config": `org.apache.kafka.common.security.plain.PlainLoginModule required ` +
				`user_weir="` + kafkaPassword + `";`,
			"scram-sha-512.sasl.jaas.config": "org.apache.kafka.common.security.scram.ScramLoginModule required;",
		}, errors.Join(certificateErr, keyErr,
			os.WriteFile(filepath.Join(kafkaKeys, "cert.pem"), certPEM, 0o600),
			os.WriteFile(filepath.Join(kafkaKeys, "key.pem"), keyPEM, 0o600))
}

func kafkaAdmin(t *testing.T) *rdkafka.AdminClient {
	admin := must(rdkafka.NewAdminClient(
		&rdkafka.ConfigMap{"bootstrap.servers": shared.Cluster.Kafka, "log_level": 0},
	))(t)
	t.Cleanup(admin.Close)
	return admin
}

func produce(t *testing.T, flags string) *rig.Producer {
	t.Helper()
	p := must(shared.Produce(flags))(t)
	t.Cleanup(func() { must(p.Stop())(t) })
	return p
}

// produceAll returns once a load that ends by itself has.
func produceAll(t *testing.T, flags ...string) {
	t.Helper()
	args := append([]string{"dev", "load", "--dir", shared.Cluster.Dir}, flags...)
	if output, status := weir(t, args...); status != 0 {
		t.Fatal(output)
	}
}

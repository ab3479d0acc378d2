package kafka

import (
	"testing"

	"github.com/weir-sidecar/weir/integration/credentials"
)

func TestThePasswordMayComeFromTheEnvironment(t *testing.T) {
	t.Setenv("WEIR_TEST_PASSWORD", "secret")
	s, err := Cluster{
		SASL: &credentials.SASL{Mechanism: "PLAIN", Username: "weir", PasswordEnv: "WEIR_TEST_PASSWORD"},
	}.settings()
	if err != nil || s["sasl.password"] != "secret" {
		t.Errorf("got %v, %v", s, err)
	}
}

func TestCredentialsThatKafkaCannotUseAreRefused(t *testing.T) {
	for _, c := range []Cluster{
		{TLS: &credentials.TLS{ServerName: "broker"}},
		{SASL: &credentials.SASL{Mechanism: credentials.Kerberos, Krb5Conf: "krb5.conf"}},
	} {
		if _, err := c.settings(); err == nil {
			t.Errorf("%+v and %+v were accepted", c.TLS, c.SASL)
		}
	}
}

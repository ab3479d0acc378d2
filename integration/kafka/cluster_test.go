package kafka

import "testing"

func TestThePasswordMayComeFromTheEnvironment(t *testing.T) {
	t.Setenv("WEIR_TEST_PASSWORD", "secret")
	s, err := Cluster{SASL: &SASL{Mechanism: "PLAIN", Username: "weir", PasswordEnv: "WEIR_TEST_PASSWORD"}}.settings()
	if err != nil || s["sasl.password"] != "secret" {
		t.Errorf("got %v, %v", s, err)
	}
}

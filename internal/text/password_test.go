package text

import (
	"strings"
	"testing"
)

func TestAPasswordFromTheEnvironment(t *testing.T) {
	t.Setenv("WEIR_TEST_PASSWORD", "open sesame\n")
	if got, err := ReadPassword("", "WEIR_TEST_PASSWORD"); got != "open sesame" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	_, err := ReadPassword("", "WEIR_TEST_UNSET")
	if err == nil || !strings.Contains(err.Error(), "WEIR_TEST_UNSET is not set") {
		t.Errorf("got %v", err)
	}
}

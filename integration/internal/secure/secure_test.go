package secure

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The figures are those of the example in RFC 2831.
func TestDigestAnswersAndChecksTheServer(t *testing.T) {
	for proof, genuine := range map[string]bool{"ea40f60335c427b5527b84dbabcdfffd": true, "00": false} {
		d := &digest{user: "chris", password: "secret", uri: "imap/elwood.innosoft.com", ownNonce: "OA6MHXh6VqTrRk"}
		answer, _, err := d.Step(
			[]byte(`realm="elwood.innosoft.com",nonce="OA6MG9tEQGm2hh",qop="auth",algorithm=md5-sess,charset=utf-8`),
		)
		if err != nil || parseDirectives(answer)["response"] != "d388dad90d4bbd760a152321f2143af7" {
			t.Fatalf("got %s, %v", answer, err)
		}
		if _, done, err := d.Step([]byte("rspauth=" + proof)); done != genuine || (err == nil) != genuine {
			t.Errorf("with the proof %s: %v, %v", proof, done, err)
		}
	}
}

func TestKrb5ConfAsDistributionsShipIt(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"main": "# Comment\r\nincludedir " + dir + "/d\r\n[libdefaults]\r\n ticket_lifetime = 24h\r\n " +
			"dns_canonicalize_hostname = fallback\r\n default_realm = LATER.TEST\r\n" +
			"[realms]\r\nA.TEST =\r\n{\r\n auth_to_local_names = {\r\n kdc = no\r\n }\r\n kdc = tcp/[::1]:89\r\n}\r\n",
		"d/own.conf": "[libdefaults]\n\tdefault_realm = A.TEST\n[realms]\n A.TEST = {\n  kdc = kdc.a.test\n }\n",
		"d/old.bak":  "[libdefaults]\ndefault_realm = OLD.TEST\n",
		"loop":       "include " + dir + "/loop",
	} {
		_ = os.Mkdir(filepath.Join(dir, "d"), 0o700)
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	got, err := readKrb5Conf(filepath.Join(dir, "main"))
	if err != nil || got.LibDefaults.DefaultRealm != "A.TEST" ||
		strings.Join(got.Realms[0].KDC, " ") != "kdc.a.test:88 [::1]:89" ||
		!got.LibDefaults.DNSLookupKDC {
		t.Errorf("got %+v, %v", got, err)
	}
	_, err = readKrb5Conf(filepath.Join(dir, "loop"))
	if err == nil || !strings.Contains(err.Error(), "over the limit") {
		t.Errorf("a file that includes itself: %v", err)
	}
}

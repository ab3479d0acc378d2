package zookeeper

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheDerivedPasswordNeverChanges(t *testing.T) {
	const key = "-----BEGIN PRIVATE KEY-----\nc29tZSBrZXk=\n-----END PRIVATE KEY-----\n"
	path := filepath.Join(t.TempDir(), "key.pem")
	for _, text := range []string{key, strings.ReplaceAll(key, "\n", "\r\n"), "A comment\n" + key + "\n"} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := Options{SharedKey: path}.digestLogin()
		if got != "weir:92d8607ec1d492e7f5f6989977ff3e36d986ecd5" || err != nil {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func TestASidecarOnItsOwnMakesOnePrivatePassword(t *testing.T) {
	options := Options{OwnPasswordFile: filepath.Join(t.TempDir(), PasswordFile)}
	first, firstErr := options.digestLogin()
	second, secondErr := options.digestLogin()
	info, err := os.Stat(options.OwnPasswordFile)
	if err := errors.Join(firstErr, secondErr, err); err != nil {
		t.Fatal(err)
	}
	if first != second || len(first) < 20 || info.Mode().Perm() != 0o600 {
		t.Errorf("got %q and then %q, in a file of mode %s", first, second, info.Mode())
	}
}

func TestNothingIsWrittenWithoutAnIdentity(t *testing.T) {
	c := New(Options{Root: "/weir"})
	defer c.Close()
	_, err := c.Join(t.Context(), nil)
	posted := c.Post(t.Context(), "/node", nil)
	if !errors.Is(err, errNoIdentity) || !errors.Is(posted, errNoIdentity) {
		t.Errorf("got %v and %v", err, posted)
	}
}

package zookeeper

import (
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"os"

	"github.com/weir-sidecar/weir/internal/text"
)

const (
	// DefaultUser is the name of a digest identity that Weir derives or makes.
	DefaultUser = "weir"
	// PasswordFile is the name of the file with its password, in a state directory or beside the certificates.
	PasswordFile = "zookeeper-password"
)

var errNoIdentity = errors.New("without an identity, anyone could change Weir's nodes in ZooKeeper")

// Digest is an identity in ZooKeeper's own scheme, which a server needs no setting for.
type Digest struct{ Username, PasswordFile, PasswordEnv string }

// DerivePassword returns the password that stands for a private key in PEM. ZooKeeper receives
// it in the clear, so it reveals nothing of the key. A change to this function would lock
// every cluster out of its own nodes.
func DerivePassword(keyFile string) (string, error) {
	data, err := os.ReadFile(keyFile)
	if err != nil {
		return "", err
	}
	block, _ := pem.Decode(data)
	if block == nil {
		return "", fmt.Errorf("%s holds no key in PEM", keyFile)
	}
	password, err := hkdf.Key(sha256.New, block.Bytes, nil, "weir zookeeper digest", 20)
	return hex.EncodeToString(password), err
}

func (o Options) hasSharedIdentity() bool {
	return o.SASL != nil || o.Digest != nil || o.SharedKey != ""
}

// digestLogin returns USER:PASSWORD, or nothing for SASL and for no identity.
func (o Options) digestLogin() (string, error) {
	switch {
	case o.Digest != nil:
		password, err := text.ReadPassword(o.Digest.PasswordFile, o.Digest.PasswordEnv)
		return o.Digest.Username + ":" + password, err
	case o.SASL != nil:
		return "", nil
	case o.SharedKey != "":
		password, err := DerivePassword(o.SharedKey)
		return DefaultUser + ":" + password, err
	case o.OwnPasswordFile != "":
		password, err := ensurePassword(o.OwnPasswordFile)
		return DefaultUser + ":" + password, err
	}
	return "", nil
}

// ensurePassword reads the file, after making it if it is missing or empty.
func ensurePassword(path string) (string, error) {
	if info, err := os.Stat(path); err != nil || info.Size() == 0 {
		// An empty file may be open to others.
		if err == nil {
			_ = os.Remove(path)
		}
		if err := os.WriteFile(path, []byte(rand.Text()+"\n"), 0o600); err != nil {
			return "", fmt.Errorf("make a password: %w", err)
		}
	}
	return text.ReadPassword(path, "")
}

package text

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// ErrBadToken is the cause of each error about what a token holds.
var ErrBadToken = errors.New("a token cannot hold a control character")

// ReadToken returns the token in a file, if it can go in an HTTP header.
func ReadToken(path string) (string, error) {
	token, err := readTrimmed(path)
	if err != nil {
		return "", err
	}
	if err := CheckToken(token); err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return token, nil
}

// CheckToken returns an error for a token that cannot go in an HTTP header.
func CheckToken(token string) error {
	for i, b := range []byte(token) {
		if b < ' ' && b != '\t' || b == 0x7f {
			return fmt.Errorf("%w, and byte %d of this one is %U", ErrBadToken, i+1, b)
		}
	}
	return nil
}

// readTrimmed returns a file's text, without what an editor may have put around it.
func readTrimmed(path string) (string, error) {
	data, err := os.ReadFile(path)
	return strings.TrimSpace(strings.TrimPrefix(string(data), "\uFEFF")), err
}

package text

import (
	"os"
	"strings"
)

// ReadToken returns a file's one word, without what an editor may have put around it.
func ReadToken(path string) (string, error) {
	data, err := os.ReadFile(path)
	return strings.TrimSpace(strings.TrimPrefix(string(data), "\uFEFF")), err
}

package text

import (
	"fmt"
	"os"
	"strings"
)

// ReadPassword returns what the variable of a password_env holds, or without one the password_file.
func ReadPassword(path, variable string) (string, error) {
	if variable != "" {
		// A secret that was made from a file keeps that file's line end.
		password := strings.TrimSpace(os.Getenv(variable))
		if password == "" {
			return "", fmt.Errorf("password_env: the variable %s is not set, or is empty", variable)
		}
		return password, nil
	}
	password, err := readTrimmed(path)
	if err != nil {
		return "", fmt.Errorf("password_file: %w", err)
	} else if password == "" {
		return "", fmt.Errorf("password_file: %s is empty", path)
	}
	return password, nil
}

//go:build !linux

package threads

import "errors"

// Check says why this process could not give out priorities.
func Check() error { return errors.New("priorities need Linux") }

// Package endpoint holds and checks the keys by which a configuration reaches a server: addresses, timeouts
// and credentials. The sidecar's configuration and the engines' share it.
package endpoint

import (
	"fmt"
	"regexp"
	"time"
)

// maxSocketPath is what fits a Unix socket's address on every system.
const maxSocketPath = 103

// Document collects faults by key.
type Document interface {
	Has(key string) bool
	Faulty(key string) bool
	Faultf(key, format string, args ...any)
}

// Report adds err as a fault, unless it is nil.
func Report(v Document, path string, err error) {
	if err != nil {
		v.Faultf(path, "%v", err)
	}
}

// CheckAtLeast checks a duration's lower bound.
func CheckAtLeast(v Document, path string, d, minimum time.Duration) {
	if d < minimum {
		v.Faultf(path, "must be at least %s, not %s", minimum, d)
	}
}

// CheckConnection checks timeout, calls_per_second and probe_socket under path.
func CheckConnection(v Document, path string, timeout time.Duration, rate float64, socket string) {
	if timeout <= 0 {
		v.Faultf(path+".timeout", "must be above 0s")
	}
	if (rate != 0 || v.Has(path+".calls_per_second")) && !(rate >= 1 && rate <= 10_000) {
		v.Faultf(path+".calls_per_second", "must be from 1 to 10000")
	}
	if len(socket) > maxSocketPath {
		v.Faultf(
			path+".probe_socket",
			"%s has %d bytes, and a socket's path may have %d",
			socket,
			len(socket),
			maxSocketPath,
		)
	}
}

// CheckAddresses checks a list, and adds the port to those that have none.
func CheckAddresses(v Document, path string, list []string, port string) {
	for i, given := range list {
		if address, err := WithPort(given, port); err != nil {
			Report(v, item(path, i), err)
		} else {
			list[i] = address
		}
	}
}

// CheckWildcards checks a list of patterns. what names the thing that they match, with its article.
func CheckWildcards(v Document, path string, patterns []string, form *regexp.Regexp, what string) {
	for i, pattern := range patterns {
		if !form.MatchString(pattern) {
			v.Faultf(item(path, i), "%.80q is not %s, with * for any text; write several as a list", pattern, what)
		}
	}
}

func item(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

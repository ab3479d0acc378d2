package endpoint

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"
)

// WithPort checks an address, and returns it as host:port. One without a port gets the usual one.
func WithPort(address, defaultPort string) (string, error) {
	address = strings.TrimSpace(address)
	switch {
	case strings.Contains(address, "/"):
		return "", fmt.Errorf("%q is not an address; write HOST or HOST:PORT, without a scheme or path", address)
	case strings.ContainsAny(address, ",; "):
		return "", fmt.Errorf("%q is not one address; write several as a list, [a:%s, b:%[2]s]", address, defaultPort)
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = address, defaultPort
		if inner, ok := strings.CutPrefix(address, "["); ok {
			host = strings.TrimSuffix(inner, "]")
		}
	}
	if !ValidHost(host) {
		return "", fmt.Errorf("%q is not an address; write HOST or HOST:PORT", address)
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return "", fmt.Errorf("the port of %q must be a number from 1 to 65535", address)
	}
	return net.JoinHostPort(host, port), nil
}

// ValidHost reports whether host is an IP address, or could be a name.
func ValidHost(host string) bool {
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	foreign := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-._", r)
	}
	// Digits alone are a port without its host, or a mistyped IP address.
	return strings.ContainsFunc(host, unicode.IsLetter) && !strings.ContainsFunc(host, foreign)
}

// ServiceURL checks the URL of a service. A bare HOST:PORT is taken to speak http.
func ServiceURL(given string) (string, error) {
	address := strings.TrimSpace(given)
	if !strings.Contains(address, ":/") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err == nil && u.Port() != "" {
		_, err = strconv.ParseUint(u.Port(), 10, 16)
	}
	switch {
	case strings.Contains(address, "@"):
		return "", errors.New("a URL must not hold a user or a password; use tls with a certificate")
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" ||
		strings.ContainsAny(address, "?#"):
		return "", fmt.Errorf("%.200q is not a URL such as http://HOST:PORT", given)
	}
	return strings.TrimRight(u.Scheme+address[len(u.Scheme):], "/"), nil
}

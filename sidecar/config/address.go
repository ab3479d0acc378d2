package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode"

	"github.com/weir-sidecar/weir/sidecar/internal/loopback"
)

const nimbusPort, zooKeeperPort = "6627", "2181"

// NimbusAddress checks a Nimbus's address and returns it as host:port, with port 6627
// if it has none.
func NimbusAddress(address string) (string, error) { return withPort(address, nimbusPort) }

func withPort(address, usual string) (string, error) {
	address = strings.TrimSpace(address)
	switch {
	case strings.Contains(address, "/"):
		return "", fmt.Errorf("%q is not an address; write HOST or HOST:PORT, without a scheme or path", address)
	case strings.ContainsAny(address, ",; "):
		return "", fmt.Errorf("%q is not one address; write several as a list, [a:%s, b:%[2]s]", address, usual)
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = address, usual
		if inner, ok := strings.CutPrefix(address, "["); ok {
			host = strings.TrimSuffix(inner, "]")
		}
	}
	if !validHost(host) {
		return "", fmt.Errorf("%q is not an address; write HOST or HOST:PORT", address)
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return "", fmt.Errorf("the port of %q must be a number from 1 to 65535", address)
	}
	return net.JoinHostPort(host, port), nil
}

func validHost(host string) bool {
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	foreign := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-._", r)
	}
	// Digits alone are a port without its host, or a mistyped IP address.
	return strings.ContainsFunc(host, unicode.IsLetter) && !strings.ContainsFunc(host, foreign)
}

func checkListen(address string, secured bool) error {
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return fmt.Errorf("%q is not HOST:PORT, such as 127.0.0.1:7070", address)
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return errors.New("the port must be a number from 0 to 65535")
	}
	if !secured && !loopback.Has(address) {
		return fmt.Errorf("%q is not on loopback, and has no TLS; add tls, or write 127.0.0.1:%s", address, port)
	}
	return nil
}

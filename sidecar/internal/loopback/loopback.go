// Package loopback tells the addresses that never leave a host, and so need no TLS.
package loopback

import (
	"net/netip"
	"net/url"
	"strings"
)

// Has reports whether a host, with or without a port, is on loopback. It resolves no name.
func Has(address string) bool {
	host := (&url.URL{Host: address}).Hostname()
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

package cli

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/internal/text"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

// addSidecarFlags returns what finds the sidecar, once the flags are parsed.
func addSidecarFlags(parts wiring.Parts, cmd *cobra.Command) func() (api.Client, error) {
	flags := cmd.Flags()
	path := flags.StringP(
		"config",
		"c",
		"",
		"the sidecar's configuration `FILE`; without it or --api, "+config.Default().Listen+" is asked",
	)
	address := flags.String("api", "", "the sidecar's `URL`, such as https://weir.example:7070")
	findToken := addTokenFlag(cmd)
	authority := flags.String(
		"ca",
		"",
		"the `FILE` with the certificate that vouches for --api, in place of the system's",
	)
	cmd.MarkFlagsMutuallyExclusive("config", "api")
	locate := func() (api.Client, error) {
		if *authority != "" && !strings.HasPrefix(strings.ToLower(*address), "https:") {
			return api.Client{}, usageError{errors.New("--ca goes with an --api of https")}
		}
		if *address == "" {
			return parts.LocalClient(*path)
		}
		client, err := remoteClient(*address, *authority)
		if err != nil {
			return client, usageError{err}
		}
		return client, nil
	}
	find := func() (api.Client, error) {
		client, err := locate()
		if err != nil {
			return client, err
		}
		token, err := findToken()
		client.Token = cmp.Or(token, client.Token)
		return client, err
	}
	cmd.ValidArgsFunction = completeFromSidecar(parts, find)
	return find
}

// addTokenFlag returns what finds the token that the user gives, if any, once the flags are parsed.
func addTokenFlag(cmd *cobra.Command) func() (string, error) {
	path := cmd.Flags().String("token-file", "",
		"the `FILE` with a token, in place of $"+wiring.TokenVariable+" or the one in the state directory")
	return func() (string, error) {
		if *path == "" {
			return strings.TrimSpace(os.Getenv(wiring.TokenVariable)), nil
		}
		token, err := text.ReadToken(*path)
		if err != nil {
			return "", usageError{fmt.Errorf("--token-file: %w", err)}
		}
		return token, nil
	}
}

func remoteClient(address, authority string) (api.Client, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return api.Client{}, fmt.Errorf("--api: %q is not a URL such as https://HOST:7070", address)
	}
	client := api.Client{Address: u.Host}
	if u.Scheme == "http" {
		if u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback() {
			return client, errors.New("--api: beyond loopback a sidecar speaks only https")
		}
		return client, nil
	}
	client.TLS = &tls.Config{}
	if authority == "" {
		return client, nil
	}
	data, err := os.ReadFile(authority)
	client.TLS.RootCAs = x509.NewCertPool()
	if !client.TLS.RootCAs.AppendCertsFromPEM(data) {
		return client, errors.Join(fmt.Errorf("--ca: no certificate in %s", authority), err)
	}
	return client, nil
}

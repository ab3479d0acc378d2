package endpoint

import (
	"strings"
	"time"
)

// Prometheus says how to reach a server with Prometheus's query API.
type Prometheus struct {
	URL string `yaml:"url"`
	TLS *TLS   `yaml:"tls"`
	// Username and its password are for basic authentication.
	Username     string `yaml:"username"`
	PasswordFile string `yaml:"password_file"`
	// PasswordEnv names an environment variable, in place of the file.
	PasswordEnv string `yaml:"password_env"`
	// TokenFile holds a bearer token, in place of those.
	TokenFile string `yaml:"token_file"`
	// Timeout bounds one query. Zero means 30 seconds.
	Timeout time.Duration `yaml:"timeout"`
}

// Check checks the keys under path, and normalizes the URL.
func (p *Prometheus) Check(v Document, path string) {
	if checked, err := ServiceURL(p.URL); err == nil {
		p.URL = checked
	} else if !v.Faulty(path + ".url") {
		// Not quoted, as it may hold a secret.
		v.Faultf(path+".url", "a URL such as http://HOST:9090 is required, without a user, a password or parameters")
	}
	if p.TLS != nil && !v.Faulty(path+".url") && !strings.HasPrefix(p.URL, "https") {
		v.Faultf(path+".tls", "it has no effect, as the URL does not begin with https")
	}
	CheckCredentials(v, path, p.TLS, nil)
	hasPassword := CheckPassword(v, path, p.PasswordFile, p.PasswordEnv)
	if hasPassword != (p.Username != "") || hasPassword && p.TokenFile != "" {
		v.Faultf(path, "it takes either a username with a password_file or password_env, or a token_file")
	}
	CheckAtLeast(v, path+".timeout", p.Timeout, 0)
}

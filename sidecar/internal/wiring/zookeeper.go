package wiring

import (
	"fmt"
	"path/filepath"

	"github.com/weir-sidecar/weir/integration/credentials"
	"github.com/weir-sidecar/weir/integration/zookeeper"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/cluster"
)

// ZooKeeperOptions says how the sidecar reaches ZooKeeper, and under which identity.
func ZooKeeperOptions(c config.Config) zookeeper.Options {
	options := zookeeper.Options{OwnPasswordFile: filepath.Join(c.StateDir, zookeeper.PasswordFile)}
	if c.Cluster == nil {
		return options
	}
	z := c.Cluster.ZooKeeper
	options.Servers, options.Root, options.SessionTimeout = z.Servers, z.Root, z.SessionTimeout
	options.TLS, options.SASL = (*credentials.TLS)(z.TLS), (*credentials.SASL)(z.SASL)
	options.Digest = (*zookeeper.Digest)(z.Digest)
	if c.Cluster.TLS != nil {
		options.SharedKey = c.Cluster.TLS.Key
	}
	return options
}

// CheckIdentity refuses a cluster whose sidecars have no identity in ZooKeeper. path is the configuration's.
func CheckIdentity(c *config.Config, path string) error {
	if c.Cluster == nil || c.Cluster.ZooKeeper.SASL != nil || c.Cluster.ZooKeeper.Digest != nil {
		return nil
	}
	cause := "without an identity, anyone who reaches ZooKeeper could steer Weir"
	if files := c.Cluster.TLS; files != nil {
		if !cluster.IsForeign(files.Cert) {
			return nil
		}
		cause = `Weir derives its identity only from a key of "weir certs", ` +
			`as another may differ by host or be replaced`
	}
	step := fmt.Sprintf(`run "weir certs certs", copy certs/%s to each host, and add here: %s`,
		zookeeper.PasswordFile, DigestLine("certs/"+zookeeper.PasswordFile))
	return &config.Error{Faults: []config.Fault{{File: path, Path: "cluster.zookeeper", Message: cause + "; " + step}}}
}

// DigestLine is the line of configuration that names a password file.
func DigestLine(passwordFile string) string {
	return fmt.Sprintf("digest: {username: %s, password_file: %q}", zookeeper.DefaultUser, passwordFile)
}

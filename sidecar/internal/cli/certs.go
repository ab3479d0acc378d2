package cli

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/integration/zookeeper"
	"github.com/weir-sidecar/weir/sidecar/internal/cluster"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

func newCertsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "certs DIR",
		Short: "Make or renew the certificates with which sidecars trust each other",
		Long: "Make an authority and the sidecars' certificate in a folder. Run on the same folder again, it renews\n" +
			"the certificate and keeps the keys. Sidecars take a new file without a restart. It also writes the\n" +
			"password of Weir's identity in ZooKeeper, for sidecars that do not use these certificates.",
		Example: "  weir certs /etc/weir/certs",
		Args:    cobra.ExactArgs(1),
	}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir, err := filepath.Abs(args[0])
		if err != nil {
			return err
		}
		files, err := cluster.Issue(dir, time.Now())
		var password string
		if err == nil {
			password, err = writePassword(files.Key)
		}
		w := cmd.OutOrStdout()
		switch until := files.Until.Format(time.DateOnly); {
		case err != nil:
			return usageError{err}
		case *asJSON:
			return printJSON(w, map[string]any{
				"ca": files.CA, "cert": files.Cert, "key": files.Key, "ca_key": files.AuthorityKey,
				"zookeeper_password": password, "valid_until": until,
			})
		case files.Renewed:
			line(w, "Renewed until %s. Copy %s to each host.", until, files.Cert)
		default:
			line(
				w,
				"Valid until %s. Copy these three files to each host, "+
					"where only the sidecar's user may read the key:\n",
				until,
			)
			line(w, "cluster:\n  tls:\n    ca: %q\n    cert: %q\n    key: %q\n", files.CA, files.Cert, files.Key)
			line(w, "Keep %s off the hosts. Only a renewal needs it.", files.AuthorityKey)
		}
		line(
			w,
			"\nThe sidecars derive their identity in ZooKeeper from key.pem. If they do not use these certificates,",
		)
		line(w, "copy its password to each host, and add under cluster.zookeeper:\n\n%s", wiring.DigestLine(password))
		return nil
	}
	return cmd
}

// writePassword puts the password that is derived from a key beside it, unless the folder has one.
func writePassword(keyFile string) (path string, _ error) {
	path = filepath.Join(filepath.Dir(keyFile), zookeeper.PasswordFile)
	if _, err := os.Lstat(path); !errors.Is(err, os.ErrNotExist) {
		return path, err
	}
	password, err := zookeeper.DerivePassword(keyFile)
	if err != nil {
		return path, err
	}
	return path, os.WriteFile(path, []byte(password+"\n"), 0o600)
}

//go:build !linux

package collector

import (
	"errors"
	"net"
)

func peerCredentials(*net.UnixConn) (pid int, uid uint32, _ error) {
	return 0, 0, errors.New("only Linux says which worker a probe is in")
}

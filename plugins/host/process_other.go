//go:build !linux

package host

import (
	"os"
	"syscall"
)

func tiedToParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func ownExecutable() (string, error) { return os.Executable() }

//go:build !linux

package devcluster

import "syscall"

// dieWithParent lets the rest of the command line build where no cluster can start.
func dieWithParent() *syscall.SysProcAttr { return nil }

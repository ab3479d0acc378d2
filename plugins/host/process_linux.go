package host

import "syscall"

// tiedToParent gives the child a process group, so that its own children can be
// ended with it, and has the kernel kill it if the host is killed.
func tiedToParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// ownExecutable still finds the running code after an upgrade replaced its file.
func ownExecutable() (string, error) { return "/proc/self/exe", nil }

package rig

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/weir-sidecar/weir/integration/internal/devcluster"
	"github.com/weir-sidecar/weir/integration/internal/site"
)

const (
	isolatedVariable = "WEIR_RIG_ISOLATED"
	// These are of a range that is set aside for examples, on a network that leads nowhere.
	hubAddress, tapAddress = "192.0.2.1", "192.0.2.2"
)

// ErrNoNamespaces means that this machine does not let the program have a network of its own.
var ErrNoNamespaces = errors.New("network namespaces cannot be had here")

// Isolate runs the program again in a network of its own, and exits when that ends. It returns
// nil only in that copy. Nothing can be fetched there, so it first fetches some versions of Storm.
func Isolate(versions ...string) error {
	if os.Getenv(isolatedVariable) != "" {
		return errors.Join(syscall.Sethostname([]byte("localhost")), ip(
			nil,
			"link set lo up",
			"link add name hub type bridge",
			"addr add "+hubAddress+"/24 dev hub",
			"addr add "+tapAddress+"/24 dev hub",
			"link set hub up",
		))
	}
	unshare := []string{"unshare", "--net", "--uts", "--mount"}
	if os.Geteuid() != 0 {
		unshare = append(unshare, "--map-root-user")
	}
	if err := ip(unshare, "link add name hub type bridge", "link add name near type veth peer name far"); err != nil {
		return fmt.Errorf("%w: %w", ErrNoNamespaces, err)
	}
	for _, version := range versions {
		if err := devcluster.Fetch(context.Background(), version, os.Stderr); err != nil {
			return err
		}
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// The copy gets the terminal's interrupt too, and ends with this thread.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	runtime.LockOSThread()
	cmd := exec.Command(unshare[0], slices.Concat(unshare[1:], []string{self}, os.Args[1:])...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), isolatedVariable+"=1"), os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	if err := cmd.Run(); cmd.ProcessState == nil {
		return err
	}
	os.Exit(cmd.ProcessState.ExitCode())
	return nil
}

func ip(before []string, lines ...string) error {
	words := append(slices.Clone(before), "ip", "-batch", "-")
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("ip %q: %w: %s", lines, err, output)
	}
	return nil
}

// Hub is the isolated program's own host, as others reach it.
func Hub() site.Host { return site.Host{Name: hubAddress, Address: netip.MustParseAddr(hubAddress)} }

// Localhost is the same, for a cluster that is all there.
func Localhost() site.Host {
	return site.Host{Name: "localhost", Address: netip.MustParseAddr("127.0.0.1")}
}

// Host has its own network, name and local folder.
type Host struct {
	site.Host
	Hostname string
	// Dir is where others see what it sees at [Rig.Local].
	Dir string
}

// Local is a folder that is another one on each host.
func (r *Rig) Local(names ...string) string {
	return filepath.Join(r.Dir, "local", filepath.Join(names...))
}

// AddHost adds the nth to the isolated program's network. It lasts as long as the rig.
func (r *Rig) AddHost(n int) (*Host, error) {
	address := netip.AddrFrom4([4]byte{192, 0, 2, byte(10 + n)})
	h := &Host{Host: site.Host{Name: address.String(), Address: address}, Hostname: fmt.Sprint("host-", n)}
	h.Dir = filepath.Join(r.Dir, h.Hostname)
	names := filepath.Join(h.Dir, "hosts")
	err := errors.Join(os.MkdirAll(h.Dir, 0o755), os.MkdirAll(r.Local(), 0o755),
		os.WriteFile(names, fmt.Appendf(nil, "127.0.0.1 localhost\n%s %s\n", address, h.Hostname), 0o644))
	const script = `mount --bind "$1" "$2" && mount --bind "$3" /etc/hosts && echo "$0" >/proc/sys/kernel/hostname ` +
		`&& echo && read x`
	holder := exec.Command("unshare",
		"--net", "--uts", "--mount", "sh", "-c", script, h.Hostname, h.Dir, r.Local(), names)
	holder.Stderr = os.Stderr
	ready, outErr := holder.StdoutPipe()
	stay, inErr := holder.StdinPipe()
	if err = errors.Join(err, outErr, inErr, holder.Start()); err != nil {
		return nil, err
	}
	r.stops = append(r.stops, func() { _, _, _ = ip(nil, "link del "+h.Hostname), stay.Close(), holder.Wait() })
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		return nil, fmt.Errorf("make %s: %w", h.Hostname, err)
	}
	pid := strconv.Itoa(holder.Process.Pid)
	// Entering a mount namespace forgets the working folder.
	h.Enter = []string{
		"sh",
		"-c",
		`exec nsenter --target "$0" --net --uts --mount sh -c 'cd "$0" && exec "$@"' "$PWD" "$@"`,
		pid,
	}
	return h, errors.Join(
		ip(nil, "link add name "+h.Hostname+" type veth peer name eth0 netns "+pid,
			"link set "+h.Hostname+" master hub up"),
		ip(h.Enter, "link set lo up", "addr add "+h.Name+"/24 dev eth0", "link set eth0 up"),
	)
}

// Cut has all that the host sends to some addresses vanish, until restore is called.
func (h *Host) Cut(addresses ...string) (restore func() error, _ error) {
	var cuts, restores []string
	for _, address := range addresses {
		cuts = append(cuts, "neigh replace "+address+" lladdr 02:00:00:00:00:01 dev eth0 nud permanent")
		restores = append(restores, "neigh del "+address+" dev eth0")
	}
	return func() error { return ip(h.Enter, restores...) }, ip(h.Enter, cuts...)
}

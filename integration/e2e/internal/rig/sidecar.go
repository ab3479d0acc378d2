package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/weir-sidecar/weir/integration/zookeeper"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const listen = "127.0.0.1:0"

// Password is that of Weir's identity in ZooKeeper. A rig's sidecars all have it in their state
// directories, as they take turns with one cluster's placement.
const Password = "secret"

// Digest is the key under cluster.zookeeper that gives a sidecar of StartSidecar that identity.
const Digest = "digest: {username: weir, password_file: state/" + zookeeper.PasswordFile + "}"

// Sidecar is a "weir run" process.
type Sidecar struct {
	// Config is its configuration file, and Log holds what it printed.
	Config, Log string
	PID         int
	cmd         *exec.Cmd
	command     []string
	// locate finds the API.
	locate func() (api.Client, error)
	// Client talks to the process that was started last.
	Client api.Client
}

// StartSidecar runs a sidecar for the cluster. body is its configuration, less
// the engine and the address.
func (r *Rig) StartSidecar(ctx context.Context, body string) (*Sidecar, error) {
	return r.StartSidecarFor(ctx, fmt.Sprintf("{nimbus: [%q]}", r.Cluster.Nimbus), body)
}

// StartSidecarFor is StartSidecar with the given value of engine.storm.
func (r *Rig) StartSidecarFor(ctx context.Context, storm, body string) (*Sidecar, error) {
	return r.StartSidecarOn(ctx, "{storm: "+storm+"}", body)
}

// StartSidecarOn is StartSidecar with the given value of engine.
func (r *Rig) StartSidecarOn(ctx context.Context, engine, body string) (*Sidecar, error) {
	dir, err := os.MkdirTemp(r.Dir, "sidecar-")
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(filepath.Join(dir, "state"), 0o750); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "state", zookeeper.PasswordFile), []byte(Password), 0o600); err != nil {
		return nil, err
	}
	s := &Sidecar{
		Config:  filepath.Join(dir, "weir.yaml"),
		Log:     filepath.Join(dir, "weir.log"),
		command: []string{r.Weir},
	}
	s.locate = func() (api.Client, error) { return api.Locate(listen, filepath.Join(dir, "state")) }
	content := fmt.Appendf(nil, "engine: %s\nlisten: %s\n%s", engine, listen, body)
	if err := os.WriteFile(s.Config, content, 0o600); err != nil {
		return nil, err
	}
	return s, s.Start(ctx)
}

// Start runs the process, which must not be running, and waits until it answers.
func (s *Sidecar) Start(ctx context.Context) error {
	log, err := os.OpenFile(s.Log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	s.cmd = exec.Command(s.command[0], slices.Concat(s.command[1:], []string{"run", "-c", s.Config})...)
	s.cmd.Stdout, s.cmd.Stderr = log, log
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	if err := s.cmd.Start(); err != nil {
		return err
	}
	s.PID = s.cmd.Process.Pid
	_, err = Await(ctx, "the sidecar to answer", func() (status api.Status, err error) {
		s.Client, err = s.locate()
		if err != nil {
			return status, err
		}
		return s.Status(ctx)
	}, func(api.Status) bool { return true })
	if err != nil {
		return errors.Join(err, s.Stop(syscall.SIGKILL))
	}
	return nil
}

// Stop sends a signal and waits for the process. Calling it again does nothing.
func (s *Sidecar) Stop(signal syscall.Signal) error {
	if s.cmd.ProcessState != nil {
		return nil
	}
	_, _ = s.cmd.Process.Signal(signal), s.cmd.Process.Signal(syscall.SIGCONT)
	if err := s.cmd.Wait(); err != nil && signal != syscall.SIGKILL {
		return fmt.Errorf("the sidecar: %w", err)
	}
	return nil
}

// Command runs weir where the sidecar does and with its configuration.
// It returns what that printed, and its exit status.
func (s *Sidecar) Command(ctx context.Context, args ...string) (string, int) {
	cmd := exec.CommandContext(ctx, s.command[0], slices.Concat(s.command[1:], args, []string{"-c", s.Config})...)
	output, _ := cmd.CombinedOutput()
	return string(output), cmd.ProcessState.ExitCode()
}

// Status asks the sidecar's API.
func (s *Sidecar) Status(ctx context.Context) (api.Status, error) { return s.Client.Status(ctx) }

// Await waits until the sidecar's view of a topology meets a condition.
func (s *Sidecar) Await(ctx context.Context, name, what string, met func(api.Topology) bool) (api.Topology, error) {
	return Await(ctx, what, func() (api.Topology, error) {
		status, err := s.Status(ctx)
		return status.Topologies[name], err
	}, met)
}

// Reason returns the reason of a topology's latest decision, if it has one.
func Reason(t api.Topology) string {
	if t.Decision == nil {
		return ""
	}
	return t.Decision.Reason
}

package cgroups

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

const (
	// watchdogName is the watchdog's whole command line. It lacks "weir", so that "pkill -f weir" spares it.
	watchdogName = "cpu-cap-watchdog"
	// leaseTimeout is how long caps outlast a manager that has stopped renewing them.
	leaseTimeout = 15 * time.Second
	// watchdogTimeout bounds the watchdog's start, and each write to it.
	watchdogTimeout = 5 * time.Second
)

// The watchdog is the manager's own program, started again. Taking that process over here, before
// main, gives a watchdog to every program that can set a cap, with no call for an embedder to forget.
func init() {
	if len(os.Args) != 1 || os.Args[0] != watchdogName {
		return
	}
	// A signal to the whole unit must leave it time to clean up. It ends when its pipe closes.
	signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGPIPE)
	// This tells the manager that it is ready.
	fmt.Println()
	watch(os.Stdin, slog.New(slog.NewTextHandler(os.Stderr, nil)))
	os.Exit(0)
}

// lease is what a manager sends its watchdog: all its groups, and for how long they may stay without another lease.
type lease struct {
	Mount   string
	Unified bool
	Groups  []string
	Timeout time.Duration
}

// watch removes the groups of the latest lease whenever that expires, and when the pipe closes.
func watch(pipe io.Reader, log *slog.Logger) {
	leases := make(chan lease)
	go func() {
		defer close(leases)
		decoder := gob.NewDecoder(pipe)
		for {
			var next lease
			if decoder.Decode(&next) != nil {
				return
			}
			leases <- next
		}
	}()
	latest := lease{Timeout: leaseTimeout}
	for {
		select {
		case next, open := <-leases:
			if !open {
				latest.revoke(log, "the sidecar has died")
				return
			}
			latest = next
		case <-time.After(latest.Timeout):
			latest.revoke(log, "the sidecar has stopped renewing them")
		}
	}
}

func (l lease) revoke(log *slog.Logger, cause string) {
	h := hierarchy{folder: l.Mount, unified: l.Unified}
	removed, err := h.dissolveAll(l.Groups)
	if err != nil {
		log.Error("not all caps and weights were lifted", "cause", err)
	}
	if len(removed) > 0 {
		log.Warn("lifted caps and weights", "cause", cause, "groups", len(removed))
	}
}

// watchdog is a manager's end of the process that lifts its caps if it dies or freezes. The zero value has no process.
type watchdog struct {
	process *exec.Cmd
	pipe    *os.File
	encoder *gob.Encoder
}

// renew sends a lease. It starts the process if there is none, or if that has died or hangs.
func (w *watchdog) renew(l lease) error {
	if w.process != nil && w.send(l) == nil {
		return nil
	}
	w.stop()
	if err := w.start(); err != nil {
		w.stop()
		return err
	}
	return w.send(l)
}

func (w *watchdog) send(l lease) error {
	if err := w.pipe.SetWriteDeadline(time.Now().Add(watchdogTimeout)); err != nil {
		return err
	}
	return w.encoder.Encode(l)
}

func (w *watchdog) start() error {
	ready, stdout, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ready.Close()
	defer stdout.Close()
	stdin, pipe, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdin.Close()
	process := &exec.Cmd{
		// This path holds even after an upgrade has replaced the program's file.
		Path: "/proc/self/exe", Args: []string{watchdogName},
		Stdin: stdin, Stdout: stdout, Stderr: os.Stderr,
		// In a session of its own, it gets no signal that is meant for the sidecar's process group or terminal.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := process.Start(); err != nil {
		return errors.Join(err, pipe.Close())
	}
	*w = watchdog{process: process, pipe: pipe, encoder: gob.NewEncoder(pipe)}
	// With this end closed, the read fails as soon as the process dies.
	_ = stdout.Close()
	if err := ready.SetReadDeadline(time.Now().Add(watchdogTimeout)); err != nil {
		return err
	}
	_, err = ready.Read(make([]byte, 1))
	return err
}

// stop kills the process before it closes the pipe, so nothing is lifted.
func (w *watchdog) stop() {
	if w.process == nil {
		return
	}
	_ = w.process.Process.Kill()
	_ = w.process.Wait()
	_ = w.pipe.Close()
	*w = watchdog{}
}

// Package policyset finds policies, keeps their processes running, and says which
// decides for which topology.
package policyset

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/plugins/host"
	"github.com/weir-sidecar/weir/sidecar/internal/events"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// Process is a policy that runs. It is a [host.Process].
type Process interface {
	Description() plugins.Description
	Propose(context.Context, instrumentation.Snapshot) ([]plugins.Proposal, error)
	CheckOptions(context.Context, instrumentation.Options) (instrumentation.Options, []plugins.OptionFault, error)
	ExportState(context.Context) ([]byte, error)
	ImportState(context.Context, []byte) error
	PID() int
	Printed() int
	Memory() (bytes int64, known bool)
	Exited() bool
	Stop()
}

// Launcher starts a policy.
type Launcher func(context.Context, host.Program) (Process, error)

// Subprocesses returns the launcher that runs each policy in a process of its own.
func Subprocesses(log *slog.Logger) Launcher {
	return func(ctx context.Context, program host.Program) (Process, error) {
		process, err := host.Start(ctx, program, log)
		if err != nil {
			return nil, err
		}
		return process, nil
	}
}

// InProcess returns a launcher that calls built-in policies directly, and starts any other as usual.
func InProcess(builtins []plugins.Policy, others Launcher) Launcher {
	return func(ctx context.Context, program host.Program) (Process, error) {
		for _, policy := range builtins {
			if program.Path == "" && policy.Describe().Name == program.Name {
				return host.InProcess{Policy: policy}, nil
			}
		}
		return others(ctx, program)
	}
}

// Environment is what policies run in.
type Environment struct {
	Builtins []plugins.Policy
	// Engine has the knobs on offer. A policy that needs others is not started.
	Engine engine.Capabilities
	Launch Launcher
	Log    *slog.Logger
	Events *events.Publisher
}

// Library is the policies that can be started. A file is run from a private copy named by
// its checksum, so that what was checked is what runs, and it can be overwritten and rolled back to.
type Library struct {
	env      Environment
	builtins map[string]plugins.Description
	// copies is the folder of those. If it is empty, files are run where they are.
	copies string

	mu   sync.Mutex
	seen map[string]seenFile

	statesMu sync.Mutex
	states   map[string][]byte
}

type seenFile struct {
	stamp, digest string
}

// NewLibrary returns a library that keeps its copies in a folder.
func NewLibrary(env Environment, copies string) *Library {
	l := &Library{
		env: env, builtins: map[string]plugins.Description{}, copies: copies,
		seen: map[string]seenFile{}, states: map[string][]byte{},
	}
	for _, builtin := range env.Builtins {
		l.builtins[builtin.Describe().Name] = builtin.Describe()
	}
	return l
}

// Names lists the built-ins, and then the files in a folder.
func (l *Library) Names(pluginDir string) ([]string, error) {
	var names []string
	for name := range l.builtins {
		names = append(names, name)
	}
	slices.Sort(names)
	if pluginDir == "" {
		return names, nil
	}
	files, err := os.ReadDir(pluginDir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("look in plugin_dir: %w", err)
	}
	for _, file := range files {
		if name := file.Name(); !file.IsDir() && !strings.HasPrefix(name, ".") && !l.isBuiltin(name) {
			names = append(names, name)
		}
	}
	return names, nil
}

func (l *Library) isBuiltin(name string) bool {
	_, builtin := l.builtins[name]
	return builtin
}

// Stamp changes whenever a policy's file does. It is empty if there is no such file.
func Stamp(pluginDir, name string) string {
	var info unix.Stat_t
	if err := unix.Stat(filepath.Join(pluginDir, name), &info); err != nil || info.Mode&unix.S_IFMT != unix.S_IFREG {
		return ""
	}
	// Reproducible builds give every file one time of modification.
	return fmt.Sprint(info.Size, info.Ino, info.Mtim, info.Ctim)
}

// Install returns the program that a name means now. It looks the name up in a list,
// so that it can never lead out of the folder.
func (l *Library) Install(pluginDir, name string) (state.Program, error) {
	names, err := l.Names(pluginDir)
	if err == nil {
		err = strictyaml.OneOf(name, names)
	}
	if err != nil || l.isBuiltin(name) {
		return state.Program{Name: name}, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	path, stamp := filepath.Join(pluginDir, name), Stamp(pluginDir, name)
	if stamp == "" {
		return state.Program{}, fmt.Errorf("%s is not a plain file", path)
	}
	if known := l.seen[path]; known.stamp == stamp && l.has(known.digest) {
		return state.Program{Name: name, Digest: known.digest}, nil
	}
	digest, err := l.copyIn(path)
	if err != nil {
		return state.Program{}, fmt.Errorf("take policy %s: %w", name, err)
	}
	l.seen[path] = seenFile{stamp, digest}
	return state.Program{Name: name, Digest: digest}, nil
}

// Lacks says why a name does not mean a program here, if it does not.
func (l *Library) Lacks(pluginDir string, wanted state.Program) error {
	found, err := l.Install(pluginDir, wanted.Name)
	switch {
	case err != nil && (wanted.Digest == "" || Stamp(pluginDir, wanted.Name) == ""):
		return errors.New("it is missing")
	case err == nil && found != wanted:
		return errors.New("its file is not the same")
	}
	return err
}

// HasCopy reports whether a program could be rolled back to.
func (l *Library) HasCopy(p state.Program) bool { return l.has(p.Digest) }

func (l *Library) has(digest string) bool {
	_, err := os.Stat(filepath.Join(l.copies, digest))
	return l.copies == "" || err == nil
}

func (l *Library) copyIn(path string) (digest string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Mode()&0o111 == 0 {
		return "", errors.Join(err, fmt.Errorf("%s is not executable", path))
	}
	hash := sha256.New()
	if l.copies == "" {
		_, err = io.Copy(hash, file)
		return fmt.Sprintf("%x", hash.Sum(nil)), err
	}
	if err := os.MkdirAll(l.copies, 0o700); err != nil {
		return "", err
	}
	// A child forked meanwhile would hold the copy open for writing, and then it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	draft, err := os.CreateTemp(l.copies, "draft")
	if err != nil {
		return "", err
	}
	defer os.Remove(draft.Name())
	_, err = io.Copy(io.MultiWriter(draft, hash), file)
	if err := cmp.Or(err, draft.Chmod(0o755), draft.Sync(), draft.Close()); err != nil {
		return "", err
	}
	digest = fmt.Sprintf("%x", hash.Sum(nil))
	return digest, os.Rename(draft.Name(), filepath.Join(l.copies, digest))
}

func (l *Library) path(pluginDir string, p state.Program) string {
	switch {
	case p.Digest == "":
		return ""
	case l.copies == "":
		return filepath.Join(pluginDir, p.Name)
	default:
		return filepath.Join(l.copies, p.Digest)
	}
}

// Prune removes the copies, and their states, whose digests are not to be kept.
func (l *Library) Prune(keep map[string]bool) {
	l.pruneStates(keep)
	l.mu.Lock()
	defer l.mu.Unlock()
	files, _ := os.ReadDir(l.copies)
	for _, file := range files {
		if !keep[file.Name()] {
			_ = os.Remove(filepath.Join(l.copies, file.Name()))
		}
	}
}

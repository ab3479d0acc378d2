package ha

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/loop"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// Standalone is a sidecar on its own. Its methods are those of a [Role].
type Standalone struct {
	options Options
	// store is nil for a journal in the state directory.
	store    journal.Store
	loop     *loop.Loop
	reloader reloader
}

// NewStandalone returns a sidecar that has started nothing.
func NewStandalone(options Options, store journal.Store) *Standalone {
	options.Process.Policies.Scopes = []plugins.Scope{""}
	return &Standalone{
		options:  options,
		store:    store,
		reloader: reloader{Options: options},
		loop: loop.New(options.Process, loop.Options{
			Engine:   options.Engine,
			Config:   options.Config,
			Warnings: func() []string { return warningsOf(options.Engine) },
		}),
	}
}

// Open implements Role.
func (s *Standalone) Open(ctx context.Context) error {
	j, err := journal.Open(s.options.Config.StateDir, s.store)
	if err != nil {
		return err
	}
	s.options.Process.HostJournal.Store(j)
	s.loop.Open(ctx, j)
	return nil
}

// Run implements Role.
func (s *Standalone) Run(ctx context.Context, _ http.Handler, started func()) error {
	files := pauseFiles{s.options, s.loop, s.storePause}
	files.apply()
	if err := s.loop.Start(ctx); err != nil {
		return err
	}
	started()
	return RunAll(ctx,
		backgroundWork(s.options.Engine), asTask(s.loop.Run), asTask(s.loop.Policies().WatchFiles),
		asTask(files.watch), pushMetrics(s.options.Process, s.loop),
	)
}

// Close implements Role.
func (s *Standalone) Close() { s.loop.Close() }

// Host implements Role.
func (s *Standalone) Host() *loop.Loop { return s.loop }

// Leader implements Role.
func (s *Standalone) Leader() *loop.Loop { return s.loop }

// FollowerError implements Role.
func (*Standalone) FollowerError() error { return nil }

// Forward implements Role.
func (*Standalone) Forward(http.ResponseWriter, *http.Request) error { return ErrNoLeader }

// Status implements Role.
func (s *Standalone) Status() api.Status { return s.loop.Status() }

// TopologyNames implements Role.
func (*Standalone) TopologyNames() []string { return nil }

// HostActions implements Role.
func (*Standalone) HostActions(string) []api.Action { return nil }

// Reload implements Role.
func (s *Standalone) Reload(ctx context.Context) ([]string, error) {
	return s.reloader.reload(ctx, func() []*loop.Loop { return []*loop.Loop{s.loop} })
}

// ReloadOthers implements Role.
func (*Standalone) ReloadOthers(context.Context) ([]string, error) { return nil, nil }

// SetPaused implements Role. A pause is in force before it is stored.
func (s *Standalone) SetPaused(_ context.Context, edit state.PauseEdit) (warnings []string, _ error) {
	forgetPauseFile(s.options.Config.StateDir, edit)
	write := s.storePause(edit)
	s.loop.ShowPauses()
	err := write.Wait()
	switch {
	case errors.Is(err, journal.ErrStillWriting):
		warnings = append(warnings, fmt.Sprintf("It is in force, but not stored yet: %v.", err))
	case err != nil:
		warnings = append(warnings, fmt.Sprintf("This lasts only while the sidecar runs: %v.", err))
	}
	s.loop.EnforcePauses()
	return warnings, nil
}

func (s *Standalone) storePause(edit state.PauseEdit) *journal.PauseWrite {
	return s.options.Process.HostJournal.Load().EditPauses(func(p state.Pauses) state.Pauses { return p.With(edit) })
}

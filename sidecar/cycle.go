package sidecar

import (
	"context"
	"fmt"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/roster"
)

// look is the cluster as one cycle saw it. Commands work on the latest.
type look struct {
	// now is the snapshot's time, and began is when that was on this machine's clock.
	now, began time.Time
	nodes      []in.Node
	subjects   []*subject
	cluster    guard.Cluster
}

// present is the time on the engine's clock, between two looks.
func (l *look) present() time.Time { return l.now.Add(time.Since(l.began).Truncate(time.Second)) }

// subject is one topology on its way through a cycle.
type subject struct {
	*in.Topology
	*deployment
	record  *journal.Record
	entry   config.Topology
	managed bool
	cast    roster.Cast
	tenant  *config.Tenant
	// engineRestart is the cost of a restart before the entry is laid over it.
	engineRestart *in.RestartCost

	// hadReadings is set if the policies were shown any.
	hadReadings bool
	proposal    plugins.Proposal
	// These are the proposals of the cast's other policies, and awaited is how many that count are yet to come.
	delegated, shadowed []plugins.Proposal
	awaited             int
	decided             bool
}

func (s *Sidecar) cycle(ctx context.Context) error {
	if began := time.Now(); s.realTime {
		defer func() { s.updateMetrics(time.Since(began)) }()
	}
	s.recording.Wait()
	snapshot, err := s.observe(ctx)
	if err != nil {
		if ctx.Err() == nil {
			s.engineFailed(err)
		}
		return err
	}
	s.gauge(ctx, snapshot)
	s.follow(snapshot)
	s.reactivate(ctx)
	frame := s.beginFrame()
	s.consult(ctx)
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, t := range s.look.subjects {
		t.compareShadows(s.look.now)
	}
	s.library.Learn(s.lineup.Load())
	s.journal.Prune(s.look.now)
	s.save()
	s.countCycle("read")
	s.publishLook()
	s.chart()
	s.record(frame)
	return nil
}

// save reports whether the journal is on the disk. While it is not, nothing is changed.
func (s *Sidecar) save() bool {
	s.journal.States = s.library.States()
	if s.journalErr = s.journal.Save(); s.journalErr != nil {
		for _, takeBack := range slices.Backward(s.unsaved) {
			takeBack()
		}
	}
	s.unsaved = nil
	return s.journalErr == nil
}

// engineFailed keeps the last readings on show, marked by the error and their age.
func (s *Sidecar) engineFailed(err error) {
	for _, t := range s.look.subjects {
		// Nobody saw the load meanwhile, so the time does not count towards shrinking.
		t.record.Deployment.Wishes, t.watchedSince = guard.Wishes{}, time.Time{}
		clear(t.wishes)
		t.trend.Crashes.Interrupt()
		if t.trend.Interrupt(); t.past != nil {
			// Or the charts would draw a line across it.
			t.past.Add(s.look.present(), &api.Topology{})
		}
	}
	if time.Since(s.look.began) > lapseAfter(s.config.Interval) {
		s.letLapse()
	}
	s.countCycle("failed")
	status := s.latest()
	status.EngineError = err.Error()
	s.publish(status)
}

func (s *Sidecar) describeLook() map[string]api.Topology {
	topologies := make(map[string]api.Topology, len(s.look.subjects))
	for _, t := range s.look.subjects {
		topologies[t.Name] = t.describe()
	}
	return topologies
}

func (s *Sidecar) publishLook() {
	if len(s.unsaved) > 0 {
		s.save()
	}
	s.holdLook()
	s.publish(api.Status{TakenAt: in.Known(s.look.now), Topologies: s.describeLook()})
}

// publish logs only what changed: a quiet cycle logs nothing.
func (s *Sidecar) publish(status api.Status) {
	status.Warnings, status.JournalError = s.warnings(), ""
	if s.journalErr != nil {
		status.JournalError = s.journalErr.Error()
	}
	s.publishing.Lock()
	status.Paused = describePauses(s.pauses())
	before := s.status.Swap(&status)
	s.publishing.Unlock()
	if s.term != nil {
		s.term.brief(s)
	}
	for _, warning := range status.Warnings {
		if !slices.Contains(before.Warnings, warning) {
			s.log.Warn(warning)
		}
	}
	s.logChange(before.EngineError, status.EngineError, "cannot read the cluster; will keep trying", "the cluster answers again")
	s.logChange(before.JournalError, status.JournalError, "nothing will be changed", "the journal can be written again")
}

// warnings may be called from any goroutine.
func (s *Sidecar) warnings() []string {
	warnings := []string{}
	if warner, ok := s.options.Engine.(engine.Warner); ok && s == s.host {
		warnings = append(warnings, warner.Warnings()...)
	}
	if err := s.recordErr.Load(); err != nil && *err != nil {
		warnings = append(warnings, fmt.Sprint("Nothing is being recorded: ", *err))
	}
	s.refusedFiles.Range(func(name, cause any) bool {
		warnings = append(warnings, fmt.Sprintf("The new file of %s is not used: %s", name, cause))
		return true
	})
	if s.scope == plugins.NodeScope {
		warnings = append(warnings, s.peers.ownWarnings()...)
	}
	return warnings
}

func (s *Sidecar) logChange(before, cause, failing, mended string) {
	switch cause {
	case before:
	case "":
		s.log.Info(mended, "event", "health", "reason", "mended")
	default:
		s.log.Error(failing+": "+cause, "event", "health", "reason", "failing")
	}
}

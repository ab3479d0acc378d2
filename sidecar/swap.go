package sidecar

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/roster"
)

const (
	// handOverPatience bounds how long state may keep the loop waiting.
	handOverPatience = 2 * time.Second
	// A new file is taken once it has looked the same twice, so that it is whole.
	filePoll = time.Second
)

// swap builds the next lineup beside the loop, and switches to it between two cycles.
// Until then the old one decides, and if any step fails it goes on doing so.
func (s *Sidecar) swap(ctx context.Context, edit func(*roster.Plan, *roster.Lineup) error) (notes []string, err error) {
	s.swapping.Lock()
	defer s.swapping.Unlock()
	old := s.lineup.Load()
	if old.Choices == nil || s.gate.Load() == nil {
		return nil, errStopped
	}
	plan := roster.Plan{Config: old.Config, Choices: maps.Clone(old.Choices)}
	if err := edit(&plan, old); err != nil {
		return nil, err
	}
	access, err := s.gate.Load().next(&plan.Config)
	if err != nil {
		return nil, err
	}
	next, err := s.library.Build(ctx, old, plan)
	if err != nil {
		s.metrics.Count(swapsFamily, "failed")
		return nil, unworkable(err)
	}
	var inUse map[string]bool
	if notes, err = inLoop(ctx, s, func(ctx context.Context) (notes []string, err error) {
		if notes, err = s.switchTo(ctx, old, next, plan.Subject != ""); err == nil {
			s.gate.Store(access)
			inUse = s.digestsInUse(next)
		}
		return notes, err
	}); err != nil {
		s.metrics.Count(swapsFamily, "failed")
		next.Retire(old)
		return nil, err
	}
	s.metrics.Count(swapsFamily, "done")
	old.Retire(next)
	if inUse != nil {
		s.library.Prune(inUse)
	}
	return notes, nil
}

func (s *Sidecar) switchTo(ctx context.Context, old, next *roster.Lineup, mustLast bool) ([]string, error) {
	exporting, cancel := context.WithTimeout(ctx, handOverPatience)
	defer cancel()
	old.Learned(exporting, next, s.journal.States)
	importing, cancel := context.WithTimeout(ctx, handOverPatience)
	defer cancel()
	notes, err := next.Teach(importing, old, s.journal.States)
	if err != nil {
		return nil, unworkable(err)
	}
	if s.storeChoices(next); mustLast && !s.save() {
		s.storeChoices(old)
		return nil, s.journalErr
	}
	if s.recorder != nil && !reflect.DeepEqual(s.config, next.Config) {
		s.recorder.Configure(next.Config)
	}
	s.config = next.Config
	s.lineup.Store(next)
	for _, t := range s.look.subjects {
		s.assign(t)
	}
	s.save()
	status := s.Status()
	status.Topologies = s.describeLook()
	s.publish(status)
	return notes, nil
}

func (s *Sidecar) storeChoices(lineup *roster.Lineup) {
	for name, r := range s.journal.Records {
		r.Choice = lineup.Choices[name]
	}
}

// assign gives a topology its entry and its policies, and remembers which it had before.
func (s *Sidecar) assign(t *subject) {
	t.tenant = s.config.TenantOf(t.Name)
	if t.entry, t.managed = s.config.For(t.Name); !t.managed {
		t.cast, t.decision, t.shadows = roster.Cast{}, nil, nil
		return
	}
	t.cast = s.lineup.Load().For(t.Name, t.entry)
	if r := t.record; t.cast.Err == nil && !r.Policy.Equal(t.cast.Selection) {
		if r.Previous, r.Policy = r.Policy, t.cast.Selection; r.Previous.Name != "" {
			t.log.Info("Its policy is now "+describeSelection(r.Policy)+".", "event", "policy", "reason", "swapped")
		}
	}
}

func describeSelection(s roster.Selection) string {
	if s.Digest == "" {
		return s.Name
	}
	return fmt.Sprintf("%s (%.12s)", s.Name, s.Digest)
}

// digestsInUse returns the copies that run or could be rolled back to, or nil if the journal cannot tell.
func (s *Sidecar) digestsInUse(lineup *roster.Lineup) map[string]bool {
	if s.journalErr != nil {
		return nil
	}
	used := map[string]bool{}
	for _, r := range lineup.Runners() {
		used[r.Digest] = true
	}
	for _, program := range lineup.Installed {
		used[program.Digest] = true
	}
	for _, r := range s.journal.Records {
		used[r.Policy.Digest], used[r.Previous.Digest] = true, true
	}
	return used
}

// Reload takes the configuration anew from Options.Reread, while Run runs. All of it
// takes effect between two cycles, or none does. The notes say what became of policies' state.
func (s *Sidecar) Reload(ctx context.Context) (notes []string, err error) {
	if s.options.Reread == nil {
		return nil, badRequest("this sidecar has no configuration to read again")
	}
	notes, err = s.swap(ctx, func(plan *roster.Plan, _ *roster.Lineup) error {
		c, err := s.options.Reread(ctx)
		if err == nil {
			err = errors.Join(c.Validate(), fixedKeys(&plan.Config, c))
		}
		if err != nil {
			return badRequest("%v", err)
		}
		plan.Config = *c
		return nil
	})
	if err != nil {
		s.log.Error("The configuration stays as it was: "+err.Error(), "event", "reload", "reason", "refused")
	} else {
		s.log.Info(strings.TrimSpace("The configuration was read again. "+strings.Join(notes, " ")), "event", "reload", "reason", "reloaded")
	}
	return notes, err
}

func fixedKeys(was, now *config.Config) error {
	var changed []string
	for _, key := range []struct {
		name     string
		was, now any
	}{
		{"engine", was.Engine, now.Engine}, {"state_dir", was.StateDir, now.StateDir}, {"listen", was.Listen, now.Listen},
		{"tls", was.TLS, now.TLS}, {"recording", was.Recording, now.Recording}, {"graphite", was.Graphite, now.Graphite},
	} {
		if !reflect.DeepEqual(key.was, key.now) {
			changed = append(changed, key.name)
		}
	}
	if was.Engine.Simulator != nil && was.Interval != now.Interval {
		changed = append(changed, "interval")
	}
	if len(changed) > 0 {
		return fmt.Errorf("a change of %s takes a restart", strings.Join(changed, " or "))
	}
	return nil
}

// watchFiles swaps a policy whose file has changed. One that is refused is tried again once it changes again.
func (s *Sidecar) watchFiles(ctx context.Context) {
	seen, refused := map[string]string{}, map[string]string{}
	for tick := time.Tick(filePoll); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		lineup := s.lineup.Load()
		for name, taken := range lineup.Stamps {
			stamp, before := roster.Stamp(lineup.Config.PluginDir, name), seen[name]
			if seen[name] = stamp; stamp == taken {
				s.refusedFiles.Delete(name)
			}
			if stamp == taken || stamp == "" || stamp != before || stamp == refused[name] {
				continue
			}
			notes, err := s.swap(ctx, func(plan *roster.Plan, _ *roster.Lineup) error {
				plan.Refresh = name
				return nil
			})
			if err == nil {
				s.log.Info(strings.TrimSpace("The new file of "+name+" was taken. "+strings.Join(notes, " ")), "event", "policy", "reason", "file_taken")
			} else if ctx.Err() == nil {
				refused[name] = stamp
				s.refusedFiles.Store(name, err.Error())
				s.log.Error("The new file of "+name+" is not used: "+err.Error(), "event", "policy", "reason", "file_refused")
			}
		}
	}
}

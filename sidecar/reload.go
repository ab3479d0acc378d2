package sidecar

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/roster"
)

// Reload takes the configuration anew from Options.Reread, while Run runs. All of it
// takes effect between two cycles, or none does. The notes say what became of policies' state.
func (s *Sidecar) Reload(ctx context.Context) (notes []string, err error) {
	notes, err = s.reload(ctx)
	if err != nil {
		s.log.Error("The configuration stays as it was: "+err.Error(), "event", "reload", "reason", "refused")
	} else {
		text := strings.TrimSpace("The configuration was read again. " + strings.Join(notes, " "))
		s.log.Info(text, "event", "reload", "reason", "reloaded")
	}
	return notes, err
}

// reload reads the configuration once, and gives it to all loops of this process or to none.
func (c *common) reload(ctx context.Context) ([]string, error) {
	if c.options.Reread == nil {
		return nil, badRequest("this sidecar has no configuration to read again")
	}
	c.reloading.Lock()
	defer c.reloading.Unlock()
	// This waits for policies that are still starting.
	c.swapping.Lock()
	old := c.host.lineup.Load()
	c.swapping.Unlock()
	if old.Choices == nil {
		return nil, errStopped
	}
	c.rereadTokens()
	next, err := c.options.Reread(ctx)
	if err == nil {
		err = errors.Join(next.Validate(), fixedKeys(&old.Config, next))
	}
	if err != nil {
		return nil, badRequest("%v", err)
	}
	loops := []*Sidecar{c.host}
	if c.peers != nil {
		if leader := c.peers.leader.Load(); leader != nil {
			loops = []*Sidecar{leader, c.host}
		}
	}
	hasNewFiles := false
	notes, err := c.swapAll(ctx, loops, func(plan *roster.Plan, old *roster.Lineup) error {
		plan.Config, plan.Refresh = *next, old.ChangedFiles()
		hasNewFiles = hasNewFiles || len(plan.Refresh) > 0
		return nil
	})
	if err == nil || !hasNewFiles {
		return notes, err
	}
	// A new file and its new options work only together, but a bad file must not block the rest.
	notes, retryErr := c.swapAll(ctx, loops, func(plan *roster.Plan, _ *roster.Lineup) error {
		plan.Config = *next
		return nil
	})
	if retryErr != nil {
		return nil, err
	}
	return slices.Concat(notes, []string{fmt.Sprintf("A new file is not used: %v.", err)}), nil
}

// rereadTokens takes changed tokens whatever becomes of the rest of a reload, or the operator would be locked out.
func (c *common) rereadTokens() {
	c.swapping.Lock()
	defer c.swapping.Unlock()
	if access, err := c.gate.Load().next(&c.host.lineup.Load().Config); err == nil {
		c.gate.Store(access)
	}
}

func fixedKeys(was, now *config.Config) error {
	var changed []string
	for _, key := range []struct {
		name     string
		was, now any
	}{
		{"engine", was.Engine, now.Engine}, {"state_dir", was.StateDir, now.StateDir},
		{"listen", was.Listen, now.Listen}, {"tls", was.TLS, now.TLS}, {"recording", was.Recording, now.Recording},
		{"graphite", was.Graphite, now.Graphite}, {"kafka", was.Kafka, now.Kafka},
		{"cluster", was.Cluster, now.Cluster},
	} {
		if !reflect.DeepEqual(key.was, key.now) {
			changed = append(changed, key.name)
		}
	}
	if was.Engine.Traits().Simulated && was.Interval != now.Interval {
		changed = append(changed, "interval")
	}
	if len(changed) > 0 {
		return fmt.Errorf("a change of %s takes a restart", strings.Join(changed, " or "))
	}
	return nil
}

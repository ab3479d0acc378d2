package sidecar

import (
	"context"
	"errors"
	"maps"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rcrowley/go-metrics"

	"github.com/weir-sidecar/weir/sidecar/api"
)

// memoryStore can take a write and report that it failed, as a database behind a network can.
type memoryStore struct {
	mu      sync.Mutex
	values  map[string][]byte
	failing atomic.Bool
}

func (s *memoryStore) Load(context.Context) (map[string][]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.values), nil
}

func (s *memoryStore) Write(_ context.Context, changes map[string][]byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(s.values, changes)
	maps.DeleteFunc(s.values, func(_ string, value []byte) bool { return value == nil })
	if s.failing.Load() {
		return errors.New("timed out")
	}
	return nil
}

func TestAVendorsStoreHookAndRegistryAreUsed(t *testing.T) {
	store, registry := &memoryStore{values: map[string][]byte{}}, metrics.NewRegistry()
	var approved atomic.Pointer[api.Intent]
	var paid atomic.Bool
	own := func(o *Options) {
		o.Store, o.Metrics = store, registry
		o.Approve = func(_ context.Context, action api.Intent) error {
			approved.Store(&action)
			if !paid.Load() {
				return errors.New("unpaid")
			}
			return nil
		}
	}
	const body = "tenants: [{name: acme, match: acme-*}]\n" +
		"topologies: [{match: acme-a, mode: apply, policy: mine, options: {size: 4}}]"
	l := newLive(t).start(body, own)
	l.awaitDecision("acme-a", "not_approved It was not approved: unpaid")
	if a := approved.Load(); a.Tenant != "acme" || a.By != "policy" || a.Targets[0].To != 4 {
		t.Errorf("asked about %+v", a)
	}
	store.failing.Store(true)
	paid.Store(true)
	l.awaitDecision("acme-a", "journal_failed")
	store.failing.Store(false)
	l.await("the gauge", func() bool {
		gauge, _ := registry.Get("weir.component_executors.acme-a.work").(metrics.GaugeFloat64)
		return gauge != nil && gauge.Value() == 4
	})

	l.stop()
	registry.Each(func(name string, _ any) { t.Errorf("%s outlives Run", name) })
	if _, err := os.Stat(l.path("state/journal.db")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a journal beside the store: %v", err)
	}
	if actions := must(l.start(body, own).History(t.Context(), "acme-a"))(t).Actions; len(actions) != 1 {
		t.Errorf("actions %+v", actions)
	}
}

func TestATenantsTopologiesShareOneQuota(t *testing.T) {
	t.Parallel()
	// Each has three executors, of which two are 60% busy.
	for quota, want := range map[string]int{"executors: 11": 9, "cores: 3.1": 5} {
		t.Run(quota, func(t *testing.T) {
			l := newLive(t)
			l.configure("tenants: [{name: acme, match: acme-*, quota: {" + quota + "}}]\nrestarts_at_once: 3\n" +
				"topologies: [{match: '*', mode: apply, policy: mine, options: {size: 7}}]")
			s := startStepped(t, l.options(), nil)
			defer s.stop()
			check(t, errors.Join(s.cycle(), s.cycle()))
			all := s.status().Topologies
			if got := all["acme-a"].Executors["work"] + all["acme-b"].Executors["work"]; got != want ||
				all["other"].Executors["work"] != 7 ||
				all["acme-b"].Decision.Reason != "quota" {
				t.Errorf("%d executors; %+v", got, all["acme-b"].Decision)
			}
		})
	}
}

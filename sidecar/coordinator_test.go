package sidecar

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/weir-sidecar/weir/plugins/coordinator"
)

// registry is a coordination service in memory, whose clock is far from this host's.
type registry struct {
	mu      sync.Mutex
	line    []*place
	shared  []byte
	store   memoryStore
	changed chan struct{}
	skew    time.Duration
}

func newRegistry() *registry {
	return &registry{
		store:   memoryStore{values: map[string][]byte{}},
		changed: make(chan struct{}),
		skew:    -1000 * time.Hour,
	}
}

func (r *registry) edit(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	close(r.changed)
	r.changed = make(chan struct{})
}

// depose takes the leader's place away. It is told only when it next asks, as after a long stop.
func (r *registry) depose() { r.edit(func() { r.line = r.line[1:] }) }

type place struct {
	*registry
	card []byte
	life context.Context
	end  context.CancelFunc
}

func (r *registry) Join(_ context.Context, card func(netip.Addr) []byte) (coordinator.Session, error) {
	p := &place{registry: r, card: card(netip.MustParseAddr("127.0.0.1"))}
	p.life, p.end = context.WithCancel(context.Background())
	r.edit(func() { r.line = append(r.line, p) })
	return p, nil
}

func (p *place) Over() <-chan struct{} { return p.life.Done() }

func (p *place) Began() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Now().Add(p.skew)
}

func (p *place) Look(ctx context.Context) (view coordinator.View, _ <-chan struct{}, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.Contains(p.line, p) {
		p.mu.Unlock()
		<-ctx.Done()
		p.mu.Lock()
		return view, nil, ctx.Err()
	}
	for _, other := range p.line {
		view.Cards = append(view.Cards, other.card)
	}
	view.Shared = p.shared
	return view, p.changed, nil
}

func (p *place) EditShared(_ context.Context, edit func([]byte) ([]byte, error)) (value []byte, err error) {
	p.edit(func() {
		value, err = edit(p.shared)
		if err == nil {
			p.shared = value
		}
	})
	return value, err
}

func (p *place) Confirm(context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.Contains(p.line, p) {
		p.end()
		return errors.New("it has lost its place")
	}
	return nil
}

func (p *place) Load(ctx context.Context) (map[string][]byte, error) { return p.store.Load(ctx) }

func (p *place) Write(ctx context.Context, changes map[string][]byte) error {
	if err := p.Confirm(ctx); err != nil {
		return err
	}
	return p.store.Write(ctx, changes)
}

func (p *place) Leave(context.Context) {
	p.edit(func() { p.line = slices.DeleteFunc(p.line, func(other *place) bool { return other == p }) })
	p.end()
}

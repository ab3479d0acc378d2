package auto

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/auto/internal/cycles"
	"github.com/weir-sidecar/weir/policies/internal/stored"
)

const stateVersion = 1

// learned is what outlasts a deployment, and the policy's process.
type learned struct {
	Seen time.Time `json:"seen"`
	// Deployment and Fingerprint are those that the curves were measured on.
	Deployment  string `json:"deployment,omitempty"`
	Fingerprint string `json:"fingerprint"`
	// Curves are by component.
	Curves map[string]*curve `json:"curves"`
	// Price is the one per restart at which a day's plan fits the budget. Its unit is executors, unless one is given.
	Price     float64 `json:"price"`
	PriceUnit unit    `json:"price_unit,omitempty"`
	// PricedFor is the time over which that price was learned, up to PricedAt.
	PricedFor time.Duration `json:"priced_for"`
	PricedAt  time.Time     `json:"priced_at"`
	Usage     []dayUsage    `json:"days,omitempty"`

	history cycles.History
	// changed is set when a curve has changed by enough to be stored at once.
	changed bool
}

type storedState struct {
	Version    int                       `json:"version"`
	Topologies map[string]storedTopology `json:"topologies"`
}

type storedTopology struct {
	learned
	History []byte `json:"history"`
}

// export is the state as last encoded. It is reused until it is stale, as the sidecar stores any state that differs.
type export struct {
	data  []byte
	at    time.Time
	stale bool
}

func (p *policy) ExportState(context.Context) ([]byte, error) {
	if !p.export.stale {
		return p.export.data, nil
	}
	// This leaves room for base64 and the curves. Those that were seen last come first.
	room := plugins.MaxState * 2 / 3
	state := storedState{Version: stateVersion, Topologies: map[string]storedTopology{}}
	for _, name := range slices.SortedFunc(maps.Keys(p.learned), func(a, b string) int {
		return cmp.Or(p.learned[b].Seen.Compare(p.learned[a].Seen), cmp.Compare(a, b))
	}) {
		l := p.learned[name]
		history, err := l.history.MarshalBinary()
		if err != nil {
			return nil, err
		}
		room -= len(history) + len(name) + 2000
		for stage, c := range l.Curves {
			room -= len(stage) + 200 + 120*len(c.Points)
		}
		if room < 0 {
			break
		}
		state.Topologies[name] = storedTopology{*l, history}
	}
	data, err := json.Marshal(state)
	if err == nil {
		p.export.data, p.export.stale = data, false
	}
	return data, err
}

func (p *policy) ImportState(_ context.Context, data []byte) error {
	var state storedState
	if err := stored.Read(data, stateVersion, &state); err != nil {
		return err
	}
	all := make(map[string]*learned, len(state.Topologies))
	for name, t := range state.Topologies {
		if err := t.history.UnmarshalBinary(t.History); err != nil {
			return fmt.Errorf("read the state of %.100q: %w", name, err)
		}
		maps.DeleteFunc(t.Curves, func(_ string, c *curve) bool { return c == nil || !c.isSound() })
		for _, c := range t.Curves {
			for i := range c.Points {
				// Version 0.1 stored no times.
				c.Points[i].At = cmp.Or(c.Points[i].At, t.Seen)
			}
		}
		all[name] = &t.learned
	}
	p.learned, p.export = all, export{data: data}
	return nil
}

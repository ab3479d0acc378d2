// Package events announces what happens. Each event goes to the log, the stream and the counters,
// so that those cannot disagree.
package events

import (
	"sync"

	"github.com/weir-sidecar/weir/sidecar/api"
)

const (
	// Each party may have so many listeners.
	maxListeners = 32
	// A listener that falls this far behind is cut off.
	backlog = 4096
)

// Hub passes events to its listeners, and never waits for one. The zero value has none.
type Hub struct {
	mu sync.Mutex
	// listeners holds the party of each.
	listeners map[chan *api.Event]string
	// recent ends with the event that has the number count. It is nil unless Keep was called.
	recent []relayed
	count  uint64
}

// Listen returns the events from now on, until stop is called or the channel is closed.
// It returns nil if the party has too many listeners.
func (h *Hub) Listen(party string) (events <-chan *api.Event, stop func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	own := 0
	for _, other := range h.listeners {
		if other == party {
			own++
		}
	}
	if own >= maxListeners {
		return nil, nil
	}
	if h.listeners == nil {
		h.listeners = map[chan *api.Event]string{}
	}
	listener := make(chan *api.Event, backlog)
	h.listeners[listener] = party
	return listener, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.listeners, listener)
	}
}

func (h *Hub) publish(e *api.Event, origin string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.count++
	if h.recent != nil {
		h.recent = append(h.recent[max(0, len(h.recent)-backlog):], relayed{e, origin})
	}
	for listener := range h.listeners {
		select {
		case listener <- e:
		default:
			delete(h.listeners, listener)
			close(listener)
		}
	}
}

// Package events turns the log's lines that have the attribute "event" into a stream,
// so that the log and the stream cannot disagree.
package events

import (
	"context"
	"log/slog"
	"sync"

	"github.com/weir-sidecar/weir/sidecar/api"
)

const (
	// Each party may have so many listeners.
	mostListeners = 32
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
	if own >= mostListeners {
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
	if h.count++; h.recent != nil {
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

// Handler returns a handler that feeds the hub.
func (h *Hub) Handler() slog.Handler { return handler{hub: h} }

type handler struct {
	hub   *Hub
	event api.Event
}

func (handler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (h handler) WithGroup(string) slog.Handler                  { return h }

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, a := range attrs {
		h.take(a)
	}
	return h
}

func (h *handler) take(a slog.Attr) bool {
	switch a.Key {
	case "event":
		h.event.Kind = a.Value.String()
	case "topology":
		h.event.Topology = a.Value.String()
	case "reason":
		h.event.Reason = a.Value.String()
	}
	return true
}

func (h handler) Handle(_ context.Context, r slog.Record) error {
	if r.Attrs(h.take); h.event.Kind != "" {
		h.event.At, h.event.Text = r.Time, r.Message
		h.hub.publish(&h.event, "")
	}
	return nil
}

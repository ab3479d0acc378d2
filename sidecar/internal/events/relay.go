package events

import (
	"cmp"

	"github.com/weir-sidecar/weir/sidecar/api"
)

// relayed is an event, and the ID of the sidecar that passed it here. That is empty for this one's own.
type relayed struct {
	*api.Event
	origin string
}

// Keep has the hub hold the latest events, for other sidecars to fetch.
func (h *Hub) Keep() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.recent = []relayed{}
}

// Count is the number of the latest event.
func (h *Hub) Count() uint64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.count
}

// Since returns the events after a number whose origin is wanted, and the number to go on from.
// This sidecar's own get its name.
func (h *Hub) Since(number uint64, name string, wanted func(origin string) bool) (list []api.Event, _ uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	news := min(h.count-min(number, h.count), uint64(len(h.recent)))
	for _, r := range h.recent[len(h.recent)-int(news):] {
		if e := *r.Event; wanted(r.origin) {
			e.Sidecar = cmp.Or(e.Sidecar, name)
			list = append(list, e)
		}
	}
	return list, h.count
}

// Relay passes on another sidecar's events.
func (h *Hub) Relay(list []api.Event, origin string) {
	for i := range list {
		h.publish(&list[i], origin)
	}
}

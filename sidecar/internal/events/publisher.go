package events

import (
	"context"
	"log/slog"
	"time"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
)

// Publisher announces events. Its methods may be called from any goroutine.
type Publisher struct {
	// Hub has the stream.
	Hub Hub
	Log *slog.Logger
	// Count, unless nil, gets every event, the routine ones too.
	Count func(control.Event)
}

var levels = map[control.Severity]slog.Level{
	control.Info: slog.LevelInfo, control.Warning: slog.LevelWarn, control.Error: slog.LevelError,
}

// Publish announces events in their order.
func (p *Publisher) Publish(events ...control.Event) {
	for _, e := range events {
		if p.Count != nil {
			p.Count(e)
		}
		if e.Severity == control.Routine {
			continue
		}
		p.Log.LogAttrs(context.Background(), levels[e.Severity], e.Text, attributes(e)...)
		streamed := api.Event{
			At: time.Now(), Kind: string(e.Kind), Topology: e.Topology, Reason: e.Reason, Text: e.Text,
		}
		p.Hub.publish(&streamed, "")
	}
}

func attributes(e control.Event) (list []slog.Attr) {
	add := func(key, value string) {
		if value != "" {
			list = append(list, slog.String(key, value))
		}
	}
	add("topology", e.Topology)
	add("event", string(e.Kind))
	add("reason", e.Reason)
	add("id", e.TopologyID)
	add("policy", e.Policy)
	add("mode", string(e.Mode))
	if e.Action > 0 {
		list = append(list, slog.Uint64("action", e.Action))
	}
	return list
}

// Health announces that something has begun to fail, fails for another cause, or works again.
// before and cause are why it failed last time and now, or empty.
func (p *Publisher) Health(before, cause, failing, recovered string) {
	switch cause {
	case before:
	case "":
		p.Publish(control.Event{Kind: control.HealthEvent, Reason: "mended", Text: recovered})
	default:
		text := failing + ": " + cause
		p.Publish(control.Event{Kind: control.HealthEvent, Severity: control.Error, Reason: "failing", Text: text})
	}
}

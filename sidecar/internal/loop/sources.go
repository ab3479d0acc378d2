package loop

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// gaugeTimeout leaves the policies their share of the interval, and a little over.
func gaugeTimeout(interval time.Duration) time.Duration { return min(interval/6, 2*time.Second) }

// measureSources adds to a snapshot what waits outside of its spouts.
func (o *observer) measureSources(ctx context.Context, settings *config.Config, snapshot instrumentation.Snapshot) {
	if o.process.Gauge == nil {
		return
	}
	var readers []engine.Reader
	for i := range snapshot.Topologies {
		readers = append(readers, readersOf(o.options.Engine, settings, &snapshot.Topologies[i])...)
	}
	o.process.Gauge.Measure(ctx, readers)
}

func readersOf(e engine.Engine, settings *config.Config, t *instrumentation.Topology) (readers []engine.Reader) {
	entry, managed := settings.For(t.Name)
	wantsHistory := managed && entry.History == nil
	for i := range t.Components {
		r := engine.Reader{Topology: t, Spout: &t.Components[i], WantsHistory: wantsHistory}
		if r.Spout.Role != instrumentation.Spout {
			continue
		}
		var found bool
		if subscriber, ok := e.(engine.Subscriber); ok {
			r.Subscription, found = subscriber.Subscription(t.ID, r.Spout.Name)
		}
		if source, given := entry.Sources[r.Spout.Name]; given || found {
			r.Subscription = restrict(settings, entry, r.Spout.Name, overlay(r.Subscription, source))
			readers = append(readers, r)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(entry.Sources)) {
		c := t.Component(name)
		if t.Phase != instrumentation.Unreadable && (c == nil || c.Role != instrumentation.Spout) {
			t.Notes = append(t.Notes, fmt.Sprintf("sources names %q, and it has no such spout.", name))
		}
	}
	return readers
}

// overlay lets the entry's source take the place of what the spout says.
func overlay(s engine.Subscription, source config.Source) engine.Subscription {
	if len(source.Brokers) > 0 {
		// The spout's protocol says nothing of listeners other than its own.
		isGiven := func(own string) bool { return slices.Contains(source.Brokers, own) }
		if len(s.Brokers) > 0 && !slices.ContainsFunc(withoutProtocols(s.Brokers), isGiven) {
			s.Protocol = ""
		}
		s.Brokers, s.Configured = source.Brokers, true
	}
	if len(source.Topics) > 0 || source.Pattern != "" {
		s.Topics, s.Pattern = source.Topics, source.Pattern
	}
	s.Group = cmp.Or(source.Group, s.Group)
	return s
}

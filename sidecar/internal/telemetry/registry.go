// Package telemetry keeps Weir's own metrics in a go-metrics registry, and writes them out.
// It uses only counters and gauges: meters and timers start a goroutine that never ends.
package telemetry

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/rcrowley/go-metrics"
)

// Family is a metric under all of its labels. One that ends in "_total" only rises.
type Family struct {
	Name, Help string
	Labels     []string
}

// Registry adds labels to a go-metrics registry. There a metric is named
// weir.FAMILY.VALUE..., by the values of its labels.
type Registry struct {
	mu     sync.Mutex
	inner  metrics.Registry
	series map[key]*series
}

// key spares making a name for each update.
type key struct {
	*Family
	values [maxLabels]string
}

const maxLabels = 3

type series struct {
	key
	name string
	// It is one or the other.
	gauge   metrics.GaugeFloat64
	counter metrics.Counter
	// fresh is set if a gauge was set since the last sweep.
	fresh bool
}

// New returns a registry on top of another, or on a private one.
func New(inner metrics.Registry) *Registry {
	if inner == nil {
		inner = metrics.NewRegistry()
	}
	return &Registry{inner: inner, series: map[key]*series{}}
}

func (r *Registry) find(f *Family, values []string, counts bool) *series {
	k := key{Family: f}
	copy(k.values[:len(f.Labels)], values)
	if s := r.series[k]; s != nil {
		return s
	}
	s := &series{key: k, name: "weir." + f.Name}
	for _, value := range values {
		s.name += "." + pathSegment(value)
	}
	// The constructors would obey a switch that is global to the process.
	r.series[k] = s
	if counts {
		s.counter = &metrics.StandardCounter{}
		_ = r.inner.Register(s.name, s.counter)
	} else {
		s.gauge = &metrics.StandardGaugeFloat64{}
		_ = r.inner.Register(s.name, s.gauge)
	}
	return s
}

// pathSegment keeps a tenant's names from breaking a path, or meeting in one.
func pathSegment(value string) string {
	var b strings.Builder
	for _, c := range []byte(value) {
		if c == '-' || c == '_' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' {
			b.WriteByte(c)
		} else {
			fmt.Fprintf(&b, "%%%02X", c)
		}
	}
	return cmp.Or(b.String(), "%")
}

// Count adds one to a counter.
func (r *Registry) Count(f *Family, labels ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.find(f, labels, true).counter.Inc(1)
}

// Update has report set all the gauges that are known now. The others go, as an unknown
// figure is not zero, and so do the counters of topologies for which exists is false.
func (r *Registry) Update(
	report func(set func(f *Family, value float64, labels ...string)),
	exists func(topology string) bool,
) {
	r.mu.Lock()
	defer r.mu.Unlock()
	report(func(f *Family, value float64, labels ...string) {
		s := r.find(f, labels, false)
		s.gauge.Update(value)
		s.fresh = true
	})
	for _, s := range r.series {
		if topology := s.topology(); !s.fresh && (s.gauge != nil || topology != "" && !exists(topology)) {
			r.remove(s)
		}
		s.fresh = false
	}
}

func (r *Registry) remove(s *series) {
	r.inner.Unregister(s.name)
	delete(r.series, s.key)
}

// Close takes all metrics out of the inner registry.
func (r *Registry) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.series {
		r.remove(s)
	}
}

func (s *series) topology() string {
	if len(s.Labels) == 0 || s.Labels[0] != "topology" {
		return ""
	}
	return s.values[0]
}

func (s *series) value() float64 {
	if s.gauge != nil {
		return s.gauge.Value()
	}
	return float64(s.counter.Count())
}

// each goes by name, which keeps a family together. It holds no lock while a reader is slow.
func (r *Registry) each(visit func(name string, s *series)) {
	r.mu.Lock()
	all := slices.Collect(maps.Values(r.series))
	r.mu.Unlock()
	slices.SortFunc(all, func(a, b *series) int { return strings.Compare(a.name, b.name) })
	for _, s := range all {
		visit(s.name, s)
	}
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// WritePrometheus writes the text format. shows is asked about each series's topology,
// which is empty for the sidecar's own.
func (r *Registry) WritePrometheus(w io.Writer, shows func(topology string) bool) {
	var family *Family
	r.each(func(_ string, s *series) {
		if !shows(s.topology()) {
			return
		}
		if s.Family != family {
			kind := "gauge"
			family = s.Family
			if strings.HasSuffix(s.Name, "_total") {
				kind = "counter"
			}
			fmt.Fprintf(w, "# HELP weir_%s %s\n# TYPE weir_%[1]s %[3]s\n", s.Name, s.Help, kind)
		}
		pairs := make([]string, len(s.Labels))
		for i, value := range s.values[:len(pairs)] {
			pairs[i] = s.Labels[i] + `="` + labelEscapes.Replace(strings.ToValidUTF8(value, "\uFFFD")) + `"`
		}
		labels := strings.Join(pairs, ",")
		if labels != "" {
			labels = "{" + labels + "}"
		}
		fmt.Fprintf(w, "weir_%s%s %v\n", s.Name, labels, s.value())
	})
}

package scenario

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// Limits, each far above real use.
const (
	maxDuration = 366 * 24 * time.Hour
	maxPause    = 10 * time.Minute
	// A worker that takes longer than this counts as one that does not start.
	maxWorkerStart = 2 * engine.ExtraWorkersTimeout
	maxRate        = 1e12
	maxNameLength  = 200
	maxEntries     = 1000
	maxComponents  = 1000
	maxFaults      = 1000
	maxTopologies  = 10_000
	maxTasks       = 1_000_000
	maxMemoryMB    = 1_000_000
)

type checker struct {
	*strictyaml.Document
	path     string
	warnings []config.Fault
}

func (c *checker) warn(path, format string, args ...any) {
	c.warnings = append(c.warnings, c.Notef(path, format, args...))
}

func (c *checker) require(path string) {
	if !c.Has(path) {
		c.Faultf(path, "is required")
	}
}

func within[T cmp.Ordered](c *checker, path string, value, low, high T) {
	if value < low || value > high {
		c.Faultf(path, "must be from %v to %v, not %v", low, high, value)
	}
}

func (c *checker) count(path string, n, limit int) bool {
	if n == 0 && !c.Faulty(path) {
		c.Faultf(path, "at least one is required")
	} else if n > limit {
		c.Faultf(path, "%d are over the limit of %d", n, limit)
	}
	return n <= limit
}

// check validates the file, and completes each topology's load and order of components.
func (c *checker) check(f *file) {
	c.require("duration")
	within(c, "duration", f.Duration, time.Second, maxDuration)
	within(c, "interval", f.Interval, time.Second, 24*time.Hour)
	if !c.Faulty("duration") {
		within(c, "warm_up", f.WarmUp, 0, f.Duration-time.Second)
	}
	within(c, "noise", f.Noise, 0, 1)
	within(c, "restart_pause", f.RestartPause, 0, maxPause)
	within(c, "worker_start", f.WorkerStart, 0, maxWorkerStart)
	within(c, "jvm_warm_up", f.JVMWarmUp, 0, maxPause)
	if f.Elastic && c.Has("live_knobs") && !f.LiveKnobs {
		c.Faultf("live_knobs", "cannot be false with elastic: true, as extra workers get their tuples by widths")
	}
	if c.Has("restarts_at_once") {
		within(c, "restarts_at_once", f.RestartsAtOnce, 1, maxTopologies)
	}
	c.checkAsConfiguration("", "", f.Classes)
	if n := f.Nodes; n != nil {
		c.require("nodes.cores")
		within(c, "nodes.count", n.Count, 1, maxTopologies)
		within(c, "nodes.cores", n.Cores, 0.01, maxTasks)
		within(c, "nodes.interference", n.Interference, 0, 100)
	}
	if !c.count("topologies", len(f.Topologies), maxEntries) {
		return
	}

	names, tasks := map[string]bool{}, 0
	for i := range f.Topologies {
		path, t := item("topologies", i), &f.Topologies[i]
		c.topology(path, t, f)
		if c.Faulty(path) {
			continue
		}
		for _, component := range t.Components {
			if f.Elastic {
				component.Tasks = component.ElasticTasks(t.Workers)
			}
			tasks += t.Copies * max(component.Tasks, component.Started(f.LiveKnobs || f.Elastic))
		}
		if len(names)+t.Copies > maxTopologies || tasks > maxTasks {
			c.Faultf(path, "a scenario may have %d topologies and %d tasks in all", maxTopologies, maxTasks)
			return
		}
		for n := range t.Copies {
			name := t.Name
			if c.Has(path + ".copies") {
				name = copyName(name, n)
			}
			if names[name] {
				c.Faultf(path+".name", "there is already a topology named %q", name)
			}
			names[name] = true
		}
	}
	if len(f.Faults) > 0 && c.count("faults", len(f.Faults), maxFaults) {
		for i, fault := range f.Faults {
			c.fault(item("faults", i), fault, f, names)
		}
	}
}

// checkAsConfiguration checks classes, goals and limits by the configuration's rules.
// It reports the faults under the path theirs as being under the path ours.
func (c *checker) checkAsConfiguration(
	theirs, ours string,
	classes map[string]config.ClassTerms,
	entries ...config.Topology,
) {
	rules := config.Default()
	rules.Classes, rules.Topologies = classes, entries
	if invalid, ok := errors.AsType[*config.Error](rules.Validate()); ok {
		for _, fault := range invalid.Faults {
			if key, within := strings.CutPrefix(fault.Path, theirs); within {
				c.Faultf(ours+key, "%s", fault.Message)
			}
		}
	}
}

func (c *checker) name(path, name string) {
	// A topology's name becomes a pattern of the configuration.
	const reserved = "*?[{|^$"
	c.require(path)
	if name == "" || len(name) > maxNameLength || name != strings.TrimSpace(name) ||
		strings.ContainsAny(name, reserved) ||
		strings.ContainsFunc(name, unicode.IsControl) {
		c.Faultf(
			path,
			"%.40q is not a name: it may have 1 to %d bytes, with no blank at either end and none of %s",
			name,
			maxNameLength,
			reserved,
		)
	}
}

func (c *checker) topology(path string, t *topology, f *file) {
	c.name(path+".name", t.Name)
	within(c, path+".copies", t.Copies, 1, maxTopologies)
	within(c, path+".workers", t.Workers, 1, maxEntries)
	within(c, path+".max_pending", t.MaxPending, 1, 1<<30)
	if c.Has(path + ".worker_heap_mb") {
		within(c, path+".worker_heap_mb", t.WorkerHeapMB, 1, maxMemoryMB)
	}
	c.loads(path, t, f.Duration)

	entry := t.entry(f.Cluster)
	entry.Match = "*"
	c.checkAsConfiguration("topologies[0]", path, f.Classes, entry)

	if !c.count(path+".components", len(t.Components), maxComponents) {
		return
	}
	var names []string
	for _, component := range t.Components {
		names = append(names, component.Name)
	}
	for i := range t.Components {
		c.component(item(path+".components", i), &t.Components[i], names, i)
	}
	for i, name := range t.Limits.Exclude {
		if err := strictyaml.OneOf(name, names); err != nil {
			c.Faultf(item(path+".limits.exclude", i), "%v", err)
		}
	}
	if !c.Faulty(path + ".components") {
		t.Components = c.upstreamFirst(path+".components", t.Components)
	}
}

func (c *checker) component(path string, s *sim.Component, names []string, index int) {
	c.name(path+".name", s.Name)
	if slices.Index(names, s.Name) != index {
		c.Faultf(path+".name", "there is already a component named %q", s.Name)
	}
	for i, input := range s.Inputs {
		if err := strictyaml.OneOf(input, names); err != nil {
			c.Faultf(item(path+".inputs", i), "%v", err)
		} else if slices.Index(s.Inputs, input) != i {
			c.Faultf(item(path+".inputs", i), "%q is given twice", input)
		}
	}
	c.require(path + ".cost")
	within(c, path+".cost", s.Cost, time.Nanosecond, time.Hour)
	within(c, path+".executors", s.Executors, 1, sim.MaxExecutors)
	if c.Has(path+".tasks") && !c.Faulty(path+".executors") {
		within(c, path+".tasks", s.Tasks, s.Executors, sim.MaxExecutors)
	}
	within(c, path+".cpu", s.CPU, 0, 1)
	within(c, path+".selectivity", s.Selectivity, 0, 1e6)
	within(c, path+".contention", s.Contention, 0, 1e3)
	within(c, path+".coherency", s.Coherency, 0, 1e3)
	if c.Has(path + ".flush") {
		within(c, path+".flush.every", s.Flush.Every, time.Millisecond, maxDuration)
		within(c, path+".flush.takes", s.Flush.Takes, time.Nanosecond, max(s.Flush.Every-1, 1))
	}
	c.source(path, s)
	within(c, path+".memory_mb", s.MemoryMB, 0, maxMemoryMB)
	within(c, path+".hot_key", s.HotKey, 0, 1)
	if c.Has(path + ".rate_limit") {
		within(c, path+".rate_limit", s.RateLimit, 1e-6, maxRate)
	}
	if s.HotKey > 0 {
		if len(s.Inputs) == 0 ||
			c.Has(path+".grouping") && instrumentation.Grouping(s.Grouping) != instrumentation.Fields {
			c.Faultf(path+".hot_key", "needs a bolt with grouping: fields")
		}
		s.Grouping = sim.Grouping(instrumentation.Fields)
	}
}

func (c *checker) source(path string, s *sim.Component) {
	for _, key := range []string{"partitions", "dormant_partitions", "hot_partition", "backlog", "unmetered"} {
		switch {
		case !c.Has(path + "." + key):
		case len(s.Inputs) > 0:
			c.Faultf(path+"."+key, "only a spout has a source")
		case strings.Contains(key, "_partition") && !c.Has(path+".partitions"):
			c.Faultf(path+"."+key, "needs partitions")
		}
	}
	if c.Has(path + ".partitions") {
		within(c, path+".partitions", s.Partitions, 1, sim.MaxExecutors)
		within(c, path+".dormant_partitions", s.DormantPartitions, 0, max(s.Partitions-1, 0))
	}
	within(c, path+".hot_partition", s.HotPartition, 0, 1)
	within(c, path+".backlog", s.Backlog, 0, maxRate)
}

// upstreamFirst lists each component after its inputs, and otherwise as written.
func (c *checker) upstreamFirst(path string, components []sim.Component) []sim.Component {
	var ordered []sim.Component
	// fanIn is a component's input for each tuple offered, which must stay a sane number.
	fanIn := map[string]float64{}
	out := map[string]float64{}
	for len(ordered) < len(components) {
		next := slices.IndexFunc(components, func(s sim.Component) bool {
			_, placed := fanIn[s.Name]
			return !placed &&
				!slices.ContainsFunc(s.Inputs, func(input string) bool { _, ready := out[input]; return !ready })
		})
		if next < 0 {
			c.Faultf(path, "their inputs form a cycle, which the simulator does not model")
			return nil
		}
		s := components[next]
		fanIn[s.Name] = 0
		if len(s.Inputs) == 0 {
			fanIn[s.Name] = 1
		}
		for _, input := range s.Inputs {
			fanIn[s.Name] += out[input]
		}
		if fanIn[s.Name] > maxRate {
			c.Faultf(item(path, next), "would get over %g tuples for each one offered", maxRate)
			return nil
		}
		out[s.Name] = fanIn[s.Name] * s.Selectivity
		ordered = append(ordered, s)
	}
	return ordered
}

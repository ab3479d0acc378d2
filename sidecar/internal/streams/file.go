// Package streams reads, analyses and writes files of real-time streams.
package streams

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/rtstorm"
	"github.com/weir-sidecar/weir/scheduler"
)

const (
	version                       = 1
	maxNodes, maxCores, maxStages = 1000, 1024, 2000
	maxStagesPerStream            = 256
)

type file struct {
	Version        int           `yaml:"version"`
	Nodes          []node        `yaml:"nodes"`
	NetworkDelay   time.Duration `yaml:"network_delay"`
	MaxUtilization float64       `yaml:"max_utilization"`
	Streams        []stream      `yaml:"streams"`
}

type node struct {
	Name   string            `yaml:"name"`
	Cores  int               `yaml:"cores"`
	Labels map[string]string `yaml:"labels"`
}

type stream struct {
	Name     string                  `yaml:"name"`
	Release  instrumentation.Release `yaml:"release"`
	Period   time.Duration           `yaml:"period"`
	Deadline time.Duration           `yaml:"deadline"`
	// Periods is the deadline as a multiple of the period.
	Periods float64       `yaml:"deadline_periods"`
	Budget  time.Duration `yaml:"budget"`
	Stages  []stage       `yaml:"stages"`
}

type stage struct {
	Name     string        `yaml:"name"`
	After    []string      `yaml:"after"`
	Cost     time.Duration `yaml:"cost"`
	Period   time.Duration `yaml:"period"`
	Deadline time.Duration `yaml:"deadline"`
	Blocking time.Duration `yaml:"blocking"`
	Jitter   time.Duration `yaml:"jitter"`
	Priority int           `yaml:"priority"`
	Node     string        `yaml:"node"`
	Label    string        `yaml:"label"`
}

// Schema describes the file.
func Schema() strictyaml.Schema {
	return strictyaml.SchemaOf[file]("Real-time streams for Weir to analyse", "nodes", "streams")
}

// Model is a valid file.
type Model struct {
	nodes    []scheduler.Node
	capacity float64
	entries  []entry
	Warnings []strictyaml.Fault
}

// entry is one stream, as a request of its own.
type entry struct {
	scheduler.Request
	release instrumentation.Release
	period  time.Duration
	// byPeriod is set if its deadline follows its period.
	byPeriod bool
}

func (e *entry) stream() *rtstorm.Stream { return &e.Streams[0] }

type checker struct {
	*strictyaml.Document
	Model
}

// Load reads a file. Every error is a [*strictyaml.Error].
func Load(path string) (*Model, error) {
	f := file{Version: version, MaxUtilization: 1}
	doc, err := strictyaml.Read(path, &f, node{Cores: 1}, stream{Release: instrumentation.Periodic})
	if err != nil {
		return nil, err
	}
	if f.Version != version {
		return nil, &strictyaml.Error{
			Faults: []strictyaml.Fault{
				doc.Notef("version", "this file is of version %d, and this Weir reads version %d", f.Version, version),
			},
		}
	}
	c := &checker{Document: doc, Model: Model{capacity: f.MaxUtilization}}
	if !c.checkSize(f) {
		return nil, c.Err()
	}
	if f.NetworkDelay < 0 || f.NetworkDelay > time.Hour {
		c.Faultf("network_delay", "must be from 0s to 1h, not %s", f.NetworkDelay)
	}
	if f.MaxUtilization < 0.01 || f.MaxUtilization > 1 {
		c.Faultf("max_utilization", "must be from 0.01 to 1, not %v", f.MaxUtilization)
	}
	c.checkNodes(f.Nodes)
	names := map[string]bool{}
	for i, s := range f.Streams {
		path := fmt.Sprintf("streams[%d]", i)
		c.checkName(path, s.Name, names)
		e := c.checkStream(path, s)
		e.NetworkDelay = f.NetworkDelay
		if f.MaxUtilization < 1 {
			e.Capacity = f.MaxUtilization
		}
		c.entries = append(c.entries, e)
	}
	return &c.Model, c.Err()
}

// checkSize reports whether the file is within the limits.
func (c *checker) checkSize(f file) bool {
	stages := 0
	for _, s := range f.Streams {
		stages += max(len(s.Stages), 1)
	}
	if len(f.Nodes) == 0 {
		c.Faultf("nodes", "at least one is required, such as nodes: [{name: worker-1, cores: 4}]")
	} else if len(f.Nodes) > maxNodes {
		c.Faultf("nodes", "%d are over the limit of %d", len(f.Nodes), maxNodes)
	}
	if stages == 0 {
		c.Faultf("streams", "at least one is required")
	} else if stages > maxStages {
		c.Faultf("streams", "%d stages are over the limit of %d", stages, maxStages)
	}
	return len(f.Nodes) <= maxNodes && stages <= maxStages
}

func (c *checker) checkName(path, name string, taken map[string]bool) {
	if name == "" {
		c.Faultf(path+".name", "is required")
	} else if taken[name] {
		c.Faultf(path+".name", "%.100q comes twice", name)
	}
	taken[name] = true
}

func (c *checker) checkNodes(nodes []node) {
	names := map[string]bool{}
	for i, n := range nodes {
		path := fmt.Sprintf("nodes[%d]", i)
		c.checkName(path, n.Name, names)
		if n.Cores < 1 || n.Cores > maxCores {
			c.Faultf(path+".cores", "must be from 1 to %d, not %d", maxCores, n.Cores)
		}
		c.nodes = append(c.nodes, scheduler.Node{Name: n.Name, Cores: n.Cores, Labels: n.Labels})
	}
}

func (c *checker) checkTiming(path string, t instrumentation.Timing) {
	for key, fault := range t.Faults(func(key string) bool { return c.Has(path + "." + key) }) {
		c.Faultf(path+"."+key, "%s", fault)
	}
}

func (c *checker) checkStream(path string, s stream) entry {
	timing := instrumentation.Timing{Release: s.Release, Period: s.Period, Deadline: s.Deadline, Budget: s.Budget}
	c.checkTiming(path, timing)
	if c.Has(path + ".deadline_periods") {
		if s.Periods <= 0 || s.Periods > 1000 || s.Deadline != 0 || s.Release == instrumentation.Aperiodic {
			c.Faultf(
				path+".deadline_periods",
				"must be above 0 and at most 1000, in a stream with a period and no other deadline",
			)
		}
		timing.Deadline = rtstorm.Stretch(s.Period, s.Periods)
	}
	background := s.Release == instrumentation.Aperiodic && s.Budget == 0
	switch {
	case s.Period == 0 && s.Release != instrumentation.Aperiodic:
		c.Faultf(path+".period", "is required, unless the release is aperiodic")
	case s.Period != 0 && background:
		c.Warnings = append(
			c.Warnings,
			c.Notef(path+".period", "ignored: an aperiodic stream without a budget is background work"),
		)
	}
	model := rtstorm.Stream{
		Name:      s.Name,
		Deadline:  timing.EndToEnd(),
		Aperiodic: s.Release == instrumentation.Aperiodic,
	}
	switch {
	case len(s.Stages) == 0:
		c.Faultf(path+".stages", "at least one is required")
	case len(s.Stages) > maxStagesPerStream:
		c.Faultf(path+".stages", "%d are over the limit of %d in one stream", len(s.Stages), maxStagesPerStream)
	default:
		model.Stages = c.checkStages(path+".stages", s)
	}
	request := scheduler.Request{
		Name:    s.Name,
		Streams: []rtstorm.Stream{model},
		Ceiling: instrumentation.HighestPriority,
	}
	return entry{Request: request, release: s.Release, period: s.Period, byPeriod: s.Deadline == 0}
}

func (c *checker) checkStages(list string, s stream) (stages []rtstorm.Stage) {
	var names []string
	for _, st := range s.Stages {
		names = append(names, st.Name)
	}
	taken := map[string]bool{}
	for i, st := range s.Stages {
		path := fmt.Sprintf("%s[%d]", list, i)
		c.checkName(path, st.Name, taken)
		c.checkTiming(
			path,
			instrumentation.Timing{
				Period:   st.Period,
				Cost:     st.Cost,
				Deadline: st.Deadline,
				Blocking: st.Blocking,
				Jitter:   st.Jitter,
				Priority: st.Priority,
				Label:    st.Label,
			},
		)
		if st.Cost == 0 {
			c.Faultf(path+".cost", "is required")
		}
		timing := instrumentation.Timing{
			Release: s.Release,
			Period:  cmp.Or(st.Period, s.Period),
			Cost:    st.Cost,
			Budget:  s.Budget,
		}
		out := rtstorm.Stage{
			Name:     st.Name,
			Cost:     st.Cost,
			Period:   timing.Gap(),
			Deadline: st.Deadline,
			Blocking: st.Blocking,
			Jitter:   st.Jitter,
			Node:     st.Node,
			Label:    st.Label,
		}
		if c.Has(path + ".priority") {
			out.Priority = instrumentation.Known(st.Priority)
		}
		for n, name := range st.After {
			if earlier := slices.Index(names, name); earlier >= 0 {
				out.After = append(out.After, earlier)
			} else {
				c.Faultf(fmt.Sprintf("%s.after[%d]", path, n), "%s", unknown("stage of this stream", name, names))
			}
		}
		c.checkPins(path, &out)
		stages = append(stages, out)
	}
	stages, err := rtstorm.Sort(stages)
	if err != nil {
		c.Faultf(list, "%v", err)
	}
	return stages
}

func (c *checker) checkPins(path string, stage *rtstorm.Stage) {
	if c.Faulty("nodes") || slices.ContainsFunc(c.nodes, func(n scheduler.Node) bool { return n.Matches(stage) }) {
		return
	}
	var names []string
	for _, n := range c.nodes {
		names = append(names, n.Name)
	}
	if stage.Node != "" && !slices.Contains(names, stage.Node) {
		c.Faultf(path+".node", "%s", unknown("node", stage.Node, names))
	} else {
		c.Faultf(path+".label", "no node that it may use has the label %.100q", stage.Label)
	}
}

func unknown(kind, name string, names []string) string {
	text := fmt.Sprintf("no %s is named %.100q", kind, name)
	if nearest, found := strictyaml.Nearest(name, names); found {
		text += fmt.Sprintf("; did you mean %q?", nearest)
	}
	return text
}

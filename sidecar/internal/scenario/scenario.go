// Package scenario reads the files that describe a simulated cluster.
package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/sidecar/config"
)

const version = 1

// Start is a fixed Monday, so that a policy that follows the calendar gives one result too.
var Start = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)

// Scenario is a valid file, ready to run.
type Scenario struct {
	Cluster    sim.Cluster
	Topologies []sim.Topology
	// Entries hold each topology's class, goal and limits, in mode apply.
	Entries        []config.Topology
	RestartsAtOnce int
	Classes        map[string]config.ClassTerms
	Warnings       []config.Fault
}

type file struct {
	Version int `yaml:"version"`
	sim.Cluster
	RestartsAtOnce int                          `yaml:"restarts_at_once"`
	Classes        map[string]config.ClassTerms `yaml:"classes"`
	Topologies     []topology                   `yaml:"topologies"`
}

type topology struct {
	sim.Topology
	Offered    load            `yaml:"load"`
	Loads      map[string]load `yaml:"loads"`
	Copies     int             `yaml:"copies"`
	Class      config.Class    `yaml:"class"`
	ConfigGoal config.Goal     `yaml:"goal"`
	Limits     config.Limits   `yaml:"limits"`

	Stateless         []string `yaml:"stateless"`
	AllowLossyRestart bool     `yaml:"allow_lossy_restart"`
}

// Schema describes the file.
func Schema() strictyaml.Schema {
	return strictyaml.SchemaOf[file]("A scenario for Weir's simulator", "duration", "topologies")
}

// Load reads and validates a file. Every error is a [*config.Error].
func Load(path string) (*Scenario, error) {
	f := file{
		Version: version,
		Cluster: sim.Cluster{
			Interval: 10 * time.Second, Seed: 1, RestartPause: 30 * time.Second, WorkerStart: 30 * time.Second,
		},
	}
	doc, err := strictyaml.Read(
		path,
		&f,
		topology{
			Topology: sim.Topology{Workers: 1, MaxPending: 1000},
			Copies:   1,
			Limits:   config.DefaultTopology("").Limits,
		},
		sim.Component{Executors: 1, CPU: 1, Selectivity: 1, Grouping: sim.Grouping(instrumentation.Shuffle)},
		sim.Nodes{Count: 1},
		sim.Fault{Factor: 3},
		traceFile{Scale: 1},
	)
	if err != nil {
		return nil, err
	}
	if f.Version != version {
		return nil, &config.Error{
			Faults: []config.Fault{doc.Notef("version", "this Weir reads version %d, not %d", version, f.Version)},
		}
	}
	c := &checker{Document: doc, path: path}
	c.check(&f)
	if err := doc.Err(); err != nil {
		return nil, err
	}

	s := &Scenario{Cluster: f.Cluster, RestartsAtOnce: f.RestartsAtOnce, Classes: f.Classes, Warnings: c.warnings}
	for i, t := range f.Topologies {
		t.Goal, t.Topology.Class = t.ConfigGoal.ForPolicy(), (&config.Config{Classes: f.Classes}).ClassOf(t.Class)
		entry := t.entry(f.Cluster)
		entry.Past = t.past(Start)
		if !doc.Has(item("topologies", i) + ".copies") {
			s.Topologies = append(s.Topologies, t.Topology)
			s.Entries = append(s.Entries, entry)
			continue
		}
		entry.Match += "-*"
		s.Entries = append(s.Entries, entry)
		for n := range t.Copies {
			numbered := t.Topology
			numbered.Name = copyName(t.Name, n)
			s.Topologies = append(s.Topologies, numbered)
		}
	}
	// The first match applies, so whole names go before patterns, and longer patterns before shorter.
	slices.SortStableFunc(s.Entries, func(a, b config.Topology) int {
		isPattern := func(t config.Topology) int { return strings.Count(t.Match, "*") }
		return cmp.Or(isPattern(a)-isPattern(b), len(b.Match)-len(a.Match))
	})
	return s, nil
}

func copyName(name string, n int) string { return fmt.Sprintf("%s-%d", name, n+1) }

func (t topology) entry(cluster sim.Cluster) config.Topology {
	entry := config.DefaultTopology(t.Name)
	entry.Mode, entry.Class, entry.Goal, entry.Limits = config.Apply, t.Class, t.ConfigGoal, t.Limits
	entry.Stateless, entry.AllowLossyRestart = t.Stateless, t.AllowLossyRestart
	// Until the loop has seen a restart, it takes the drain for the time that one costs.
	entry.Drain = new(min(max(cluster.RestartPause, 0), maxPause))
	return entry
}

func item(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

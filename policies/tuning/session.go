package tuning

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/ds2"
	"github.com/weir-sidecar/weir/policies/internal/prose"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

const (
	// runsKept lets a run outlast a few with other options, such as a mistyped one.
	runsKept = 4
	// keepingUp is the share of the load that counts as all of it, given the noise.
	keepingUp = 0.95
)

// session is what is known of one topology. Its exported fields are stored.
type session struct {
	Runs  []keyedRun `json:"runs,omitempty"`
	Fresh string     `json:"fresh,omitempty"`
	Seen  time.Time  `json:"seen"`
	// Home holds, as each To, what the knobs were before trials on this Deployment turned them.
	Deployment string      `json:"deployment"`
	Home       []in.Target `json:"home,omitempty"`
	// Settled stands for the ending that was reached. From then on nothing is restarted.
	Settled string `json:"settled,omitempty"`
	Problem string `json:"problem,omitempty"`

	progress Progress
	// current is the trial under way, or nil if there is none left. It was chosen for chosenFor.
	current   *attempt
	chosenFor string
	// unreadSince is when the wait for a first latency began.
	unreadSince time.Time
}

type keyedRun struct {
	Key string `json:"key"`
	*Run
}

// attempt is a trial that has not ended.
type attempt struct {
	Trial
	since       time.Time
	measurement measurement
	// detour, unless nil, is the settings at which a backlog is worked off first. There is only one.
	detour   Values
	detoured bool
	// sizer watches the baseline.
	sizer plugins.Policy
	sizes map[string]int
}

// cycle is one look at a topology.
type cycle struct {
	*session
	*in.Topology
	method  string
	options options
	nodes   []in.Node
	now     time.Time
	run     *Run
}

func digest(parts ...any) string {
	text, _ := json.Marshal(parts)
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}

func (c *cycle) resubmitted() bool { return c.options.caller.Jar != "" }

// key stands for all that makes trials comparable, and decides their order.
func (c *cycle) key() string {
	deciding := maps.Clone(c.options.Options)
	maps.DeleteFunc(deciding, func(name string, value any) bool {
		return value == nil || slices.Contains([]string{"budget", "stall", "load_within", "apply", "stop", "fresh", "caller"}, name)
	})
	return digest(deciding, c.Goal.Throughput, cmp.Or(c.options.caller.Jar, c.Fingerprint))
}

// findRun takes up the run that the options ask for, if there is one.
func (c *cycle) findRun() {
	key := c.key()
	if fresh := c.options.Text("fresh"); fresh != "" && fresh != c.Fresh {
		c.Fresh = fresh
		c.Runs = slices.DeleteFunc(c.Runs, func(r keyedRun) bool { return r.Key == key })
	}
	if i := slices.IndexFunc(c.Runs, func(r keyedRun) bool { return r.Key == key }); i >= 0 {
		c.run = c.Runs[i].Run
		c.run.advice, c.run.Budget = c.options.advice, int(c.options.Number("budget"))
	}
}

func (c *cycle) beginRun() error {
	space, notes, err := c.deriveSpace(nil)
	if err != nil {
		return err
	}
	r, err := c.options.newRun(c.method, space)
	if err != nil {
		return err
	}
	r.Percentile = c.options.Number("percentile")
	r.Notes = notes
	r.Nodes = len(c.nodes)
	r.Cores = cmp.Or(r.Cores, int(sizing.NewCluster(c.nodes).Cores()))
	for _, component := range c.Components {
		if !slices.ContainsFunc(space, func(d Dimension) bool { return d.Role.ofExecutors() && d.Subject == component.Name }) {
			r.Untuned += len(component.Executors)
		}
	}
	w, _ := readWindow(c.Topology, c.now)
	c.run, c.chosenFor = r, ""
	c.setFloor(w.offered.Or(w.throughput))
	c.Runs = append(c.Runs[max(0, len(c.Runs)-runsKept+1):], keyedRun{c.key(), r})
	return nil
}

func (c *cycle) setFloor(load float64) (derived bool) {
	if c.options.Options["min_throughput"] != nil {
		return false
	}
	c.run.Floor = cmp.Or(c.Goal.Throughput, tidy(math.Floor(10*keepingUp*load)/10))
	return c.Goal.Throughput == 0
}

// choose makes sure that the current trial is the one for the run as it is now.
func (c *cycle) choose() {
	state := digest(c.key(), c.Fresh, c.run.Budget, len(c.run.Trials))
	if state == c.chosenFor {
		return
	}
	c.current, c.chosenFor = nil, state
	if len(c.run.Trials) == 0 {
		c.current = &attempt{Trial: Trial{Purpose: Baseline, Values: c.ownValues(c.run.Space)}, since: c.now, sizer: ds2.New()}
	} else if trial, more := c.run.next(); more {
		c.current = &attempt{Trial: trial, since: c.now}
	}
}

// record ends the current trial. The baseline also settles what the others go by.
func (c *cycle) record() {
	a, r := c.current, c.run
	a.Seconds = c.now.Sub(a.since).Seconds()
	r.Trials = append(r.Trials, a.Trial)
	if offered, known := a.measurement.offered(); known && offered < r.Floor {
		r.note("In some trials less than the floor was offered, which no setting can mend.")
	}
	if a.Purpose != Baseline || a.Failure != "" {
		return
	}
	load, known := a.measurement.offered()
	if !known {
		load = a.Throughput
	} else if load > a.Throughput/2 {
		// Otherwise it lives on its backlog, and the load does not matter.
		r.Load = load
	}
	if c.setFloor(load) {
		r.note(fmt.Sprintf("No floor was given, so it is %.0f%% of the %s at the start.", 100*keepingUp, prose.Rate(load)))
	}
	if space, _, err := c.deriveSpace(a.sizes); err == nil && len(space) == len(r.Space) {
		r.Space = space
	}
	if a.sizes == nil {
		return
	}
	r.Start = maps.Clone(a.Values)
	for _, d := range r.Space {
		if size := a.sizes[d.Subject]; d.Role.ofExecutors() && size > 0 {
			r.Start[d.Name] = float64(size)
		} else if d.Role == Pending && r.Start[d.Name] == 0 {
			r.Start[d.Name] = d.Values[d.last()]
		}
	}
}

// strays reports whether a load is beyond some factor of that at the start.
func (r *Run) strays(load, factor float64) bool {
	return r.Load > 0 && (load > r.Load*factor || load < r.Load/factor)
}

// wanted returns the settings to put in force, or nil for the original ones.
func (a *attempt) wanted() Values {
	if a.detour != nil || a.Purpose == Baseline {
		return a.detour
	}
	return a.Values
}

// askDS2 keeps the latest sizes that it finds for the floor.
func (c *cycle) askDS2() {
	a, view := c.current, *c.Topology
	view.Options = in.Options{}
	view.Goal = in.Goal{Throughput: c.run.Floor}
	view.Outcomes = nil
	for _, option := range a.sizer.Describe().Options {
		view.Options[option.Name] = option.Default
	}
	proposals, _ := a.sizer.Propose(context.Background(), in.Snapshot{TakenAt: c.now, Nodes: c.nodes, Topologies: []in.Topology{view}})
	if len(proposals) == 1 && len(proposals[0].Findings) > 0 {
		a.sizes = map[string]int{}
		for _, f := range proposals[0].Findings {
			a.sizes[f.Component] = f.Executors
		}
	}
}

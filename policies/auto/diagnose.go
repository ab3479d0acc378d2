package auto

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/dataflow"
	"github.com/weir-sidecar/weir/policies/internal/prose"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

const (
	// limitLifetime is how long an outside limit is believed, before growth is tried against it.
	limitLifetime = 6 * time.Hour
	// confirmFault is how long a fault must show before its remedy.
	confirmFault = 20 * time.Second
)

type straggler struct {
	stage    int
	executor in.Executor
	factor   float64
}

// healthyWork returns a stage's work as if no executor were much slower than its peers, and notes one that is.
func (r *round) healthyWork(i int) float64 {
	c, work := &r.Components[i], r.Mean.Stages[i].Work
	if c.Role == in.Spout || len(c.Executors) < 2 || r.Activity[i].Busiest.Or(0) < 0.5 {
		return work
	}
	paces := health.PacesOf(c)
	slowest := paces.Busiest()
	usual, _ := paces.PeerCost(slowest)
	busiest, factor := c.Executors[slowest], paces.Slowness(slowest)
	if paces[slowest].Rate == 0 || !(factor > health.SlowFactor) {
		return work
	}
	// With fewer executors, each of its peers would hand it more.
	r.keepAtLeast(i, len(c.Executors))
	if busiest.Reading.Useful.Or(0) >= health.Saturated && (r.straggler == nil || factor > r.straggler.factor) {
		r.straggler = &straggler{i, busiest, factor}
	}
	return usual * r.Mean.Stages[i].Input
}

// learnKeys keeps a hot key in mind while a stage is too small to show it.
func (r *round) learnKeys(i int, c *curve) {
	const showsFrom = 4
	s := &r.Stages[i].Split
	if s.Hot > 0 || r.Stages[i].Present >= showsFrom && r.Mean.Window >= dataflow.Horizon && r.Mean.Stages[i].Work > 0.1 {
		c.Hot = s.Hot
	} else if s.Tasks == 0 && c.Hot > 0 {
		s.Hot, s.Tolerance = c.Hot, 1.05
	}
}

// externalLimit is the evidence that a stage waits for another system.
type externalLimit struct {
	// served is the most that it has taken with time to spare, of late.
	served   float64
	servedAt time.Time
	// full is what it took when it was last saturated, at fullSize.
	full     float64
	fullSize int
	// limit is the input that the other system serves, since limitAt. Zero is for none.
	limit   float64
	limitAt time.Time
}

// waitsOnExternal reports whether a saturated stage has begun to wait over each tuple, and notes a limit if that is why.
// A system that has only become slower is no limit: more executors do help with that.
func (r *round) waitsOnExternal(i int, c *curve, measured point) bool {
	const longer, muchLonger, more = 1.12, 1.5, 1.05
	o, input := &r.stages[i].externalLimit, r.Mean.Stages[i].Input
	saturated := r.Behind() && r.Activity[i].Busiest.Or(0) >= health.Saturated
	if o.limit > 0 && (r.now.Sub(o.limitAt) > limitLifetime || !r.Mean.Straddles && (input > 1.1*o.limit || saturated && input < 0.8*o.limit && measured.Size >= o.fullSize)) {
		*o = externalLimit{}
	}
	if !saturated {
		if input > o.served || r.now.Sub(o.servedAt) > 24*time.Hour {
			o.served, o.servedAt = input, r.now
		}
		return false
	}
	waits := 1.0
	if len(c.Points) > 0 {
		known := c.nearest(measured.Size)
		// What computes longer is the code's own doing.
		waits = measured.Cost / max(c.at(measured.Size), known.Cost+measured.CPU-known.CPU)
	}
	if waits < longer {
		o.full, o.fullSize = input, measured.Size
		return false
	} else if r.machineFull || r.Mean.Straddles || r.draining() || o.limit > 0 {
		return true
	}
	_, sizeKnown := c.place(measured.Size)
	grewInVain := measured.Size > o.fullSize && o.fullSize > 0 && input < more*o.full && input > o.full/more
	hitCeiling := o.served > 0 && input >= o.served/1.02 && r.Stages[i].Input > more*o.served && (sizeKnown || waits > muchLonger)
	if grewInVain || hitCeiling {
		o.limit, o.limitAt = input, r.now
	}
	return o.limit > 0
}

// diagnose keeps a stage from growing where that would not mend it.
func (r *round) diagnose(i int) {
	stage, m := &r.Stages[i], &r.models[i]
	s := &stage.Split
	if limit := r.stages[i].limit; limit > 0 && r.Curves[r.Components[i].Name].Visits > 0 {
		m.limit = limit / r.Curves[r.Components[i].Name].Visits
		if r.demand > m.limit {
			stage.Work = r.demand / m.limit / s.Busiest(stage.Present)
			r.keepAtMost(i, stage.Present, plugins.Finding{Reason: plugins.ExternalLimit, Text: fmt.Sprintf(
				"it waits on something outside that serves about %s, and more executors would only wait too.", prose.Rate(limit))})
		}
		return
	}
	hottest := s.Share(sizing.Unbounded)
	if s.Hot == 0 && (!s.Uneven() || r.Components[i].Role != in.Bolt || hottest*float64(s.Tasks) <= 2) {
		return
	}
	// Next to a hot key each executor adds less, so the last ones are bought only for the present load, and not as a margin.
	const minRoom, margin = 1.12, 1.04
	room := 1 / (stage.Work * hottest)
	s.Tolerance = dataflow.Worthwhile
	if room > minRoom {
		s.Tolerance = min(room/margin, dataflow.Worthwhile)
	} else if hottest > s.Share(stage.Present)/2 {
		// It is too much for any size worth having, and already most of what its executor does.
		s.Tolerance = 1
		r.keepAtMost(i, stage.Present, plugins.Finding{Reason: plugins.DataSkew, Text: fmt.Sprintf(
			"one key has %.0f%% of it, and a key cannot be divided. Aggregate that key earlier, or spread it.", 100*hottest)})
	}
}

// remedy returns the answer to a fault that no executor would mend, if there is one.
func (r *round) remedy() (_ plugins.Proposal, found bool) {
	throttled := slices.IndexFunc(r.Activity, func(a in.Activity) bool { return a.Throttled.Or(0) > in.MuchThrottled })
	// If its healthy executors are too few as well, that comes first.
	slow := r.straggler != nil && r.load.level <= r.carries(r.straggler.stage, r.started(r.straggler.stage))/r.models[r.straggler.stage].busiest
	hurts := (r.Behind() || r.QueuesInside()) && !r.draining()
	confirmed := lasted(&r.faultSince, hurts && (slow || throttled >= 0), r.now) >= confirmFault
	switch {
	case throttled >= 0 && (hurts || r.load.level > r.capacity()):
		return r.spreadOverWorkers(throttled, confirmed), true
	case slow && hurts:
		return r.restartStraggler(confirmed), true
	}
	return plugins.Proposal{}, false
}

// spreadOverWorkers answers a cap that is not Weir's, and so is for each worker or each node.
func (r *round) spreadOverWorkers(stage int, confirmed bool) plugins.Proposal {
	a, present := r.Activity[stage], len(r.Workers)
	p := plugins.Hold(r.ID, plugins.Throttled, "A CPU cap that is not Weir's holds %s back for %.0f%% of the time, which more executors would not mend.",
		r.Components[stage].Name, 100*a.Throttled.Or(0))
	wanted := int(math.Ceil(float64(present) * min(max(r.demand/max(r.emitted, 1), 1.1), 4)))
	wanted = min(r.Limits.Workers.Clamp(wanted), present+r.FreeSlots, r.executors())
	if h := r.Hosting; h != nil && r.atNodeLimit {
		wanted = min(wanted, h.WorkersOn(h.Present+h.OtherMachines()))
	}
	var targets []in.Target
	if wanted > present && slices.Contains(r.Knobs, in.Workers) {
		targets, _ = sizing.Safe(r.Widths.Whole(), []in.Target{sizing.Workers(r.Topology, wanted)})
	}
	if len(targets) == 0 {
		p.Text = strings.TrimSpace(p.Text + " Raise the cap. " + r.SlotsUnused)
	} else if confirmed {
		p.Targets = targets
		p.Text += fmt.Sprintf(" Go from %d to %d workers, each with a cap of its own.",
			present, r.WorkersAfter(targets))
	}
	return p
}

func (r *round) restartStraggler(confirmed bool) plugins.Proposal {
	s := r.straggler
	p := plugins.Hold(r.ID, plugins.SlowInstance, "The executor of task %d of %s takes %.1f times as long over a tuple as its peers, and sets the pace.",
		s.executor.FirstTask, r.Components[s.stage].Name, s.factor)
	restart := in.Target{Knob: in.Restart, Subject: s.executor.Worker, To: 1}
	switch {
	case slices.ContainsFunc(r.Bars, func(b in.Bar) bool { return b.Bound(restart) != restart.To }):
		p.Text += fmt.Sprintf(" Restarting worker %s did not help, so look at its machine.", restart.Subject)
	case !sizing.CanRestart(r.Topology, restart.Subject):
		p.Text += fmt.Sprintf(" Worker %s cannot be restarted from here.", restart.Subject)
	case confirmed:
		p.Targets = []in.Target{restart}
		p.Text += fmt.Sprintf(" Restart worker %s.", restart.Subject)
	}
	return p
}

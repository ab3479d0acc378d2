package tuning

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/ds2"
	"github.com/weir-sidecar/weir/policies/internal/prose"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// The reasons that only these policies give.
const (
	reasonTrial      plugins.Reason = "trial"
	reasonMeasuring  plugins.Reason = "measuring"
	reasonResubmit   plugins.Reason = "resubmit"
	reasonConcluding plugins.Reason = "concluding"
)

// isPermanent reports whether a refusal of the guard's is one that waiting does not end.
func isPermanent(refusal instrumentation.Refusal) bool {
	switch plugins.Reason(refusal.Reason) {
	case plugins.AtLimit, plugins.Excluded, plugins.NoRoom, plugins.Quota, plugins.InvalidProposal,
		plugins.NoMemory, plugins.Unserializable, plugins.RolledBack:
		return true
	}
	return false
}

// reason returns the code for a stage at which a search has ended.
func (s Stage) reason() plugins.Reason {
	if s == Finished {
		return plugins.TuningFinished
	}
	return plugins.Reason("tuning_" + s)
}

// cycle takes one topology's search a step further, from one snapshot.
type cycle struct {
	*session
	*instrumentation.Topology
	method  string
	options options
	nodes   []instrumentation.Node
	now     time.Time
	run     *Run
}

func (c *cycle) knobs() knobs {
	return knobs{topology: c.Topology, originals: c.Home, resubmitted: c.resubmitted()}
}

func (c *cycle) deriveSpace(sizes map[string]int) (space []Dimension, notes []string, _ error) {
	return spaceBuilder{topology: c.Topology, knobs: c.knobs(), nodes: c.nodes, spans: c.options.spans}.build(sizes)
}

func (c *cycle) propose() plugins.Proposal {
	c.Seen = c.now
	if c.Phase == instrumentation.Unreadable || c.Phase == instrumentation.Inactive {
		if c.current != nil {
			c.current.measurement = measurement{}
		}
		return plugins.Hold(c.ID, plugins.NoData, "Tuning waits while the topology is %s.", c.Phase)
	}
	if c.ID != c.Deployment {
		c.Deployment, c.Home = c.ID, nil
		if c.current != nil {
			c.current.measurement = measurement{}
		}
	}
	c.findRun()
	c.progress = Progress{Request: c.options.caller.Request, Stage: Searching, Run: c.run}
	proposal := c.step()
	c.Latest = latest{c.key(), c.progress.Stage, c.progress.Problem}
	return proposal
}

func (c *cycle) step() plugins.Proposal {
	switch {
	case c.options.Flag("stop"):
		return c.conclude(Stopped, nil, "")
	case c.Limits.AdviseOnly && !c.resubmitted():
		return c.conclude(Refused, nil, `trials need "mode: apply" in the topology's entry`)
	case c.run != nil:
		c.unreadSince = time.Time{}
		return c.search()
	case c.resubmitted() && !c.wasSubmitted(Values{}):
		return c.askToSubmit(Values{})
	}
	if w, sound := readWindow(c.Topology, c.now); !sound || w.latency.Count() == 0 {
		c.unreadSince = cmp.Or(c.unreadSince, c.now)
		if c.now.Sub(c.unreadSince) > c.options.stall {
			return c.conclude(Refused, nil, "there is no latency to measure, which takes the probe, ackers, and input")
		}
		return plugins.Hold(c.ID, plugins.NoData, "Waiting for a first latency from the probe.")
	}
	c.unreadSince = time.Time{}
	if err := c.beginRun(); err != nil {
		return c.conclude(Refused, nil, err.Error())
	}
	c.progress.Run = c.run
	return c.search()
}

// search takes the current trial a step on. If that ends it, the next begins at once.
func (c *cycle) search() plugins.Proposal {
	c.choose()
	c.run.Finished, c.run.LatencyGoal = c.current == nil, c.Goal.Latency
	if c.current != nil {
		if obstacle := c.obstacle(); obstacle != "" {
			return c.conclude(Suspended, nil, obstacle)
		} else if proposal, ended := c.advance(); !ended {
			return proposal
		}
		load, known := c.current.measurement.offered()
		c.run.Strayed = known && c.run.strays(load, c.options.Number("load_within"))
		if c.run.Strayed {
			// It says more of the load than of its settings, so it is made again.
			c.chosenFor = ""
			return c.conclude(Suspended, nil, c.explainLoad(load))
		}
		c.record()
		// The refusal was about the trial that has ended.
		c.Refusal = instrumentation.Refusal{}
		return c.search()
	}
	if winner, found := c.run.Winner(); found && c.options.Flag("apply") {
		return c.conclude(Finished, winner.Values, "")
	}
	return c.conclude(Finished, nil, "")
}

// obstacle says why no trial should be made for now.
func (c *cycle) obstacle() string {
	if c.Limits.FreezeNear && !c.resubmitted() {
		return "limits.freeze would keep it at a trial's settings"
	}
	// A load that strayed must come well back into range, or one on the edge would use up the restarts.
	w, sound := readWindow(c.Topology, c.now)
	load, known := w.offered.Get()
	c.run.Strayed = c.run.Strayed &&
		(!sound && !c.resubmitted() || known && c.run.strays(load, math.Sqrt(c.options.Number("load_within"))))
	if c.run.Strayed {
		return c.explainLoad(load)
	}
	return ""
}

func (c *cycle) explainLoad(load float64) string {
	return fmt.Sprintf("the load is %s, and trials compare only near the %s at the start (load_within)",
		prose.Rate(load), prose.Rate(c.run.Load))
}

func (c *cycle) advance() (_ plugins.Proposal, ended bool) {
	a := c.current
	prepare := c.putInForce
	if c.resubmitted() {
		prepare = c.haveSubmitted
	}
	proposal, ready := prepare(a)
	if a.detour != nil && (a.Failure != "" || ready && a.measurement.hasCaughtUp(c)) {
		a.detour, a.Failure, a.measurement = nil, "", measurement{}
		proposal, ready = prepare(a)
	}
	if !ready || a.Failure != "" {
		return proposal, a.Failure != ""
	} else if a.detour != nil {
		return plugins.Hold(c.ID, reasonMeasuring, "%s waits while the fastest settings so far work off the backlog.",
			c.title()), false
	}
	if a.sizer != nil {
		c.askDS2()
	}
	state, ended := a.measurement.observe(c, a)
	return plugins.Hold(c.ID, reasonMeasuring, "%s %s. %s", c.title(), state, c.describeLeader()), ended
}

func (c *cycle) putInForce(a *attempt) (_ plugins.Proposal, ready bool) {
	restart, live := c.knobs().targetsFor(c.run.Space, a.wanted(), false)
	for _, o := range c.Outcomes {
		if o.Result == instrumentation.Failed && plugins.Reason(o.Reason) != plugins.NotReceived &&
			!o.At.Before(a.since) && a.measurement.elapsed == 0 {
			a.Failure = o.Text
		} else if plugins.Reason(o.Verdict) == plugins.RolledBack && !o.At.Before(a.since) {
			a.Failure = "Its workers kept crashing, so it was rolled back."
		}
	}
	if isPermanent(c.Refusal) && len(restart)+len(live) > 0 {
		a.Failure = c.Refusal.Text
	}
	if why := c.hazard(restart); why != "" {
		a.Failure = "Its sizes are not safe, because " + why + "."
	}
	proposal := plugins.Hold(c.ID, reasonTrial, "%s: %s.", c.title(), c.run.Describe(a.Values))
	switch {
	case a.Failure != "", c.restarting():
	case c.Limits.TrialsLeft < 1+min(len(restart), 1):
		// The last restart is kept for the way back.
		proposal = c.conclude(Suspended, nil,
			"limits.trials_per_day leaves no restart for another trial and the way back")
	case len(restart) > 0:
		c.saveOriginals(restart)
		proposal.Targets = restart
	case len(live) > 0 && c.Phase == instrumentation.Running:
		c.saveOriginals(nil)
		proposal.Targets = live
		if c.Refusal.Reason == "" && a.measurement.wait(c.now) > c.options.stall {
			a.Failure = "Its live knobs did not come into force."
		}
		a.measurement = measurement{last: c.now, silent: a.measurement.silent}
		return proposal, false
	default:
		return proposal, true
	}
	a.measurement = measurement{}
	return proposal, false
}

// hazard says why some sizes could crash the workers. Heaps are known only while the topology runs.
func (c *cycle) hazard(restart []instrumentation.Target) string {
	if c.Phase != instrumentation.Running || c.restarting() {
		return ""
	}
	return sizing.Hazard(c.Topology, restart)
}

func (c *cycle) restarting() bool {
	return slices.ContainsFunc(c.Outcomes,
		func(o instrumentation.Outcome) bool { return o.Result == instrumentation.Pending })
}

// saveOriginals notes the values to restore after the trials.
func (c *cycle) saveOriginals(restart []instrumentation.Target) {
	c.Settled, c.Problem = "", ""
	for _, t := range restart {
		if !slices.ContainsFunc(c.Home, sameKnob(t)) {
			c.Home = append(c.Home, instrumentation.Target{Knob: t.Knob, Subject: t.Subject, To: t.From})
		}
	}
}

func (c *cycle) wasSubmitted(values Values) bool {
	s := c.options.caller.Submitted
	return s != nil && s.ID == c.ID && maps.Equal(s.Values, values)
}

func (c *cycle) askToSubmit(values Values) plugins.Proposal {
	c.progress.Submit = &values
	return plugins.Hold(c.ID, reasonResubmit, `Waiting for "weir tune" to submit it afresh.`)
}

func (c *cycle) haveSubmitted(a *attempt) (_ plugins.Proposal, ready bool) {
	values := Values{}
	maps.Copy(values, a.wanted())
	if s := c.options.caller.Submitted; s != nil && s.Failure != "" && maps.Equal(s.Values, values) {
		a.Failure = s.Failure
		return plugins.Proposal{}, false
	} else if !c.wasSubmitted(values) {
		a.measurement = measurement{}
		return c.askToSubmit(values), false
	}
	got := c.knobs().ownValues(c.run.Space)
	for _, d := range c.run.Space {
		if want, set := values[d.Name]; set && c.Phase == instrumentation.Running && d.Role != Other &&
			got[d.Name] != want {
			a.Failure = fmt.Sprintf("It came up with %s at %v, not %v.", d.Name, got[d.Name], want)
		}
	}
	return plugins.Proposal{}, true
}

// conclude leads to some settings, or with nil to the original ones, and then only keeps up the live knobs.
func (c *cycle) conclude(stage Stage, values Values, problem string) plugins.Proposal {
	var restart, live []instrumentation.Target
	if !c.resubmitted() {
		var space []Dimension
		if values != nil {
			space = c.run.Space
		}
		restart, live = c.knobs().targetsFor(space, values, true)
	}
	if c.current != nil {
		c.current.since, c.current.measurement = c.now, measurement{}
	}
	ending := digest(c.ID, c.options.caller.Request, values)
	goal := "its own settings"
	if values != nil {
		goal = c.run.Describe(values)
	}
	obstacle := c.hazard(restart)
	if len(restart) > 0 && isPermanent(c.Refusal) {
		obstacle = strings.TrimSuffix(c.Refusal.Text, ".")
	}
	stuck := obstacle != ""
	if c.Settled != ending && !stuck && (len(restart) > 0 || c.restarting()) {
		proposal := plugins.Hold(c.ID, reasonConcluding, "Taking it to %s.", goal)
		c.progress.Stage = Concluding
		if !c.restarting() {
			c.saveOriginals(restart)
			proposal.Targets = restart
		}
		return proposal
	} else if c.Settled != ending {
		c.Settled, c.Problem = ending, ""
		if stuck {
			c.Problem = fmt.Sprintf("it did not get to %s: %s", goal, obstacle)
		} else {
			c.Home = nil
		}
	}
	c.progress.Stage = stage
	c.progress.Problem = cmp.Or(c.Problem, problem)
	if len(restart) > 0 {
		goal = "settings that were changed since"
	}
	proposal := plugins.Hold(c.ID, stage.reason(), "Tuning is %s, at %s. %s", stage, goal, c.describeLeader())
	if c.progress.Problem != "" {
		proposal.Text = fmt.Sprintf("Tuning is %s: %s. %s", stage, c.progress.Problem, c.describeLeader())
	}
	proposal.Text = strings.TrimSpace(proposal.Text)
	if c.Phase == instrumentation.Running {
		proposal.Targets = live
	}
	return proposal
}

func (c *cycle) title() string {
	if c.current.Purpose == Repeat {
		return "The leader's repeat"
	}
	return fmt.Sprintf("Trial %d of %d", c.run.Used()+1, c.run.Budget)
}

func (c *cycle) describeLeader() string {
	if c.run == nil {
		return ""
	}
	title, best := "The leader so far", c.run.Leader
	if c.run.Finished {
		title, best = "The winner", c.run.Winner
	}
	trial, found := best()
	if !found || !c.run.Meets(trial) {
		return fmt.Sprintf("No settings have met the floor of %s.", prose.Rate(c.run.Floor))
	}
	return fmt.Sprintf("%s has a p%v of %.4g ms, at %s.", title, c.run.Percentile, trial.Latency,
		prose.Rate(trial.Throughput))
}

func (c *cycle) resubmitted() bool { return c.options.caller.Jar != "" }

// key is a digest of all that makes trials comparable, and decides their order.
func (c *cycle) key() string {
	deciding := maps.Clone(c.options.Options)
	maps.DeleteFunc(deciding, func(name string, value any) bool {
		return value == nil ||
			slices.Contains([]string{"budget", "stall", "load_within", "apply", "stop", "fresh", "caller"}, name)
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
		if !slices.ContainsFunc(space,
			func(d Dimension) bool { return d.Role.ofExecutors() && d.Subject == component.Name }) {
			r.Untuned += len(component.Executors)
		}
	}
	w, _ := readWindow(c.Topology, c.now)
	c.run, c.chosenFor = r, ""
	c.setFloor(w.offered.Or(w.throughput))
	if len(c.Runs) >= runsKept {
		const text = "A topology keeps %d runs of each method, so the oldest, with %d trials, was dropped for this one."
		r.note(fmt.Sprintf(text, runsKept, c.Runs[0].Used()))
		c.Runs = c.Runs[1:]
	}
	c.Runs = append(c.Runs, keyedRun{c.key(), r})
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
		c.current = &attempt{
			Trial: Trial{Purpose: Baseline, Values: c.knobs().ownValues(c.run.Space)}, since: c.now, sizer: ds2.New(),
		}
	} else if trial, more := c.run.next(); more {
		c.current = &attempt{Trial: trial, since: c.now}
	}
}

// record ends the current trial. The baseline also settles what the others go by.
func (c *cycle) record() {
	a, r := c.current, c.run
	a.Seconds = c.now.Sub(a.since).Seconds()
	r.Trials, r.LastTrial = append(r.Trials, a.Trial), c.now
	if offered, known := a.measurement.offered(); known && offered < r.Floor {
		r.note("In some trials less than the floor was offered, which no setting can fix.")
	}
	if a.Purpose != Baseline || a.Failure != "" {
		return
	}
	load, known := a.measurement.offered()
	if !known {
		load = a.Throughput
	} else if load > a.Throughput/2 {
		// Otherwise the topology mostly reads its backlog, and the offered load does not affect the trials.
		r.Load = load
	}
	if c.setFloor(load) {
		r.note(fmt.Sprintf("No floor was given, so it is %.0f%% of the %s at the start.", 100*keepingUp,
			prose.Rate(load)))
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

// askDS2 keeps the latest sizes that it finds for the floor.
func (c *cycle) askDS2() {
	a, view := c.current, *c.Topology
	view.Options = instrumentation.Options{}
	view.Goal = instrumentation.Goal{Throughput: c.run.Floor}
	view.Outcomes = nil
	for _, option := range a.sizer.Describe().Options {
		view.Options[option.Name] = option.Default
	}
	proposals, _ := a.sizer.Propose(context.Background(),
		instrumentation.Snapshot{TakenAt: c.now, Nodes: c.nodes, Topologies: []instrumentation.Topology{view}})
	if len(proposals) == 1 && len(proposals[0].Findings) > 0 {
		a.sizes = map[string]int{}
		for _, f := range proposals[0].Findings {
			a.sizes[f.Component] = f.Executors
		}
	}
}

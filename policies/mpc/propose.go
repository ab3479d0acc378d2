package mpc

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/prose"
	"github.com/weir-sidecar/weir/policies/internal/sharing"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// The reasons that only this policy gives.
const (
	reasonShort      plugins.Reason = "cpu_short"
	reasonProtecting plugins.Reason = "interference"
	reasonAdjusting  plugins.Reason = "adjusting"
	reasonNoKnobs    plugins.Reason = "no_live_knobs"
)

const (
	// A value is left as it stands within these shares.
	fine, rough = 0.05, 0.25
	// capSlack makes the intake what sets the pace, since a cap stalls tuples that are under way.
	capSlack = 1.1
	// minInFlight keeps the executors fed.
	minInFlight = 16
	// longestQueue is in seconds, and a third of Storm's usual timeout.
	longestQueue = 10
)

func (m *model) propose(local bool) plugins.Proposal {
	var desired sharing.Desired
	scarcest := &m.workers[0]
	for i := range m.workers {
		if m.workers[i].passes < scarcest.passes {
			scarcest = &m.workers[i]
		}
		m.allot(&desired, i)
	}
	m.short = scarcest.passes < 1
	p := plugins.Proposal{Topology: m.ID, Kind: plugins.Anticipatory}
	for i := range m.stages {
		s, c := &m.stages[i], &m.Components[i]
		s.admitted = 0
		if m.short {
			s.admitted = s.planned * min(m.reach, 1) * scarcest.passes
		}
		if c.Role == instrumentation.Spout && m.short && s.measured {
			m.restrict(&desired, c, s)
		}
		switch stands := m.Stands(instrumentation.Width, c.Name); {
		case !m.canNarrow(c) || local:
		case m.pressure != "" && stands > 0:
			desired.Add(m.Topology, instrumentation.Width, c.Name, stands, 0)
		case m.pressure == "" && s.measured:
			width := s.steadyWidth(int(stands))
			desired.Add(m.Topology, instrumentation.Width, c.Name, float64(width), 0)
			p.Findings = append(p.Findings, s.finding(c.Name, width))
		}
	}
	p.Targets = desired.Changes(m.Topology, knobs)
	p.Reason, p.Text = m.verdict(scarcest, local, len(p.Targets) > 0)
	return p
}

func (m *model) allot(desired *sharing.Desired, place int) {
	w, id := &m.workers[place], m.Workers[place].ID
	if w.weight > 0 {
		desired.Add(m.Topology, instrumentation.Weight, id, w.weight, fine)
	}
	granted := w.claim * w.passes
	if w.passes == 1 {
		if !m.Options.Flag("always_cap") {
			return
		}
		granted += w.margin
	}
	// The intake may not be limited, as without a leader, and queued tuples must not time out.
	granted = max(granted, w.queued/longestQueue)
	desired.Add(m.Topology, instrumentation.Cap, id, max(capSlack*(w.fixed+granted), instrumentation.MinCap), fine)
	// Within a cap, the bolts get CPU as they need it. Spouts and ackers keep an ordinary thread's weight.
	var bolts []int
	var cores float64
	for i := range m.stages {
		if c := &m.Components[i]; c.Role == instrumentation.Bolt && m.stages[i].cores > 0 &&
			slices.ContainsFunc(c.Executors, func(e instrumentation.Executor) bool { return e.Worker == id }) {
			bolts, cores = append(bolts, i), cores+m.stages[i].cores
		}
	}
	for _, i := range bolts {
		if len(bolts) > 1 {
			desired.Add(m.Topology, instrumentation.Weight, instrumentation.StageName(id, m.Components[i].Name),
				math.Ceil(topWeight*m.stages[i].cores/cores), rough)
		}
	}
}

// restrict keeps what cannot be served at the source, where it takes no memory and never times out.
func (m *model) restrict(desired *sharing.Desired, spout *instrumentation.Component, s *stage) {
	rate := max(s.admitted, 1)
	desired.Add(m.Topology, instrumentation.Rate, spout.Name, rate, fine)
	// If nothing is acked and nothing queues, a bolt is waiting for a batch that the limit keeps from filling.
	if s.now.Acked == 0 && s.now.AtPendingLimit.Or(0) > 0.5 &&
		!slices.ContainsFunc(m.workers, func(w worker) bool { return w.queued > 0 }) {
		s.batch = max(s.batch, 4*float64(spout.Intake.InFlight))
	}
	// By Little's law. A bolt that acks in batches needs more than the goal would allow.
	inFlight := math.Ceil(max(rate*max(m.inside, 2*m.quickest), s.batch, minInFlight*float64(len(spout.Executors))))
	if m.quickest > 0 && inFlight < float64(cmp.Or(spout.MaxPending, sizing.Unbounded)) {
		desired.Add(m.Topology, instrumentation.InFlight, spout.Name, inFlight, rough)
	}
}

// steadyWidth widens at once, and narrows to the most of the last few cycles.
func (n *need) steadyWidth(stands int) int {
	if stands <= n.threads {
		n.fewer, n.enough = 0, 0
		return n.threads
	}
	n.fewer, n.enough = n.fewer+1, max(n.enough, n.threads)
	if n.fewer < narrowAfter {
		return stands
	}
	width := n.enough
	n.fewer, n.enough = 0, 0
	return width
}

func seconds(s float64) string {
	return time.Duration(s * float64(time.Second)).Round(10 * time.Microsecond).String()
}

func (s *stage) finding(name string, width int) plugins.Finding {
	return plugins.Finding{
		Component: name, Executors: width, Reason: plugins.Steady,
		Text: "A tuple takes " + seconds(s.service()) + " of its share of " + seconds(s.allowed) + ", so " +
			prose.Rate(cmp.Or(s.admitted, s.planned+s.margin)) + " needs " + prose.Plural(s.threads, "executor") + ".",
	}
}

func (m *model) verdict(scarcest *worker, local, changes bool) (plugins.Reason, string) {
	var text string
	var cores float64
	for i := range m.stages {
		s := &m.stages[i]
		cores += s.cores
		if s.source != nil {
			text += m.Components[i].Name + " expects " + prose.Rate(s.expected) + ", or " + prose.Rate(s.margin) +
				" more, by " + s.source.Method() + ". "
		}
	}
	text += "With its backlog that takes " + strconv.FormatFloat(cores, 'f', 2, 64) + " cores."
	if m.slope > 0 {
		text += fmt.Sprintf(" A tuple costs %s more on a full machine than on an empty one.", seconds(m.slope))
	}
	tightest := &m.Components[m.tightest]
	switch {
	case m.pressure != "":
		return plugins.MemoryPressure, m.pressure
	case !slices.ContainsFunc(knobs, func(k instrumentation.Knob) bool { return slices.Contains(m.Knobs, k) }):
		return reasonNoKnobs, text + " It has no live knob to turn."
	case m.short && scarcest.protecting:
		return reasonProtecting,
			fmt.Sprintf("%s It gets %.0f%% of that, as it slows down a higher class on %s.", text, 100*scarcest.passes,
				scarcest.machine)
	case m.short:
		return reasonShort,
			fmt.Sprintf("%s It gets %.0f%% of that, as %s is short.", text, 100*scarcest.passes, scarcest.machine)
	case !local && m.reach*m.stages[m.tightest].planned < m.stages[m.tightest].expected:
		return plugins.ExecutorLimit,
			fmt.Sprintf("%s %s needs more than its %s, which takes a restart.", text, tightest.Name,
				prose.Plural(len(tightest.Executors), "executor"))
	case m.late:
		return plugins.CatchingUp, text + " It is late, with a delay of " + seconds(m.measured.Or(0).Seconds()) + "."
	case changes:
		return reasonAdjusting, text
	}
	return plugins.Steady, text
}

package sim

import (
	"cmp"
	"math"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// usualSpares is what a shuffled bolt without tasks starts at least.
const usualSpares = 32

// Started returns the executors that a component begins with.
func (c Component) Started(liveKnobs bool) int {
	switch {
	case !c.hasSpares(liveKnobs):
		return c.Executors
	case c.Tasks > 0:
		return c.Tasks
	}
	return min(max(usualSpares, 4*c.Executors), MaxExecutors)
}

func (c Cluster) hasLiveKnobs() bool { return c.LiveKnobs || c.Elastic }

func (c Component) hasSpares(liveKnobs bool) bool {
	return liveKnobs && len(c.Inputs) > 0 && (c.Tasks > 0 || c.isShuffled())
}

func (c Component) isShuffled() bool {
	return instrumentation.Grouping(c.Grouping) == instrumentation.Shuffle && c.HotKey == 0
}

// Hold takes the widths and intakes, which are in force from the next Observe.
func (e *Engine) Hold(all []engine.Holding) { e.held.Store(&all) }

// Cap does the same for caps and weights.
func (e *Engine) Cap(all []engine.Holding) { e.capped.Store(&all) }

func (e *Engine) steer() {
	if !e.cluster.hasLiveKnobs() {
		return
	}
	wanted := map[string][]instrumentation.Target{}
	for source, all := range []*[]engine.Holding{e.held.Load(), e.capped.Load()} {
		for _, h := range *cmp.Or(all, new([]engine.Holding)) {
			for _, t := range h.Targets {
				if ofCPU := t.Knob == instrumentation.Cap || t.Knob == instrumentation.Weight; ofCPU == (source == 1) {
					wanted[h.Topology] = append(wanted[h.Topology], t)
				}
			}
		}
	}
	for _, j := range e.jobs {
		j.steer(wanted[j.id])
	}
}

func (j *job) steer(targets []instrumentation.Target) {
	standing := instrumentation.Topology{Standing: targets}
	for _, s := range j.stages {
		s.width = 0
		if s.isShuffled() && len(s.inputs) > 0 {
			s.width = int(standing.Stands(instrumentation.Width, s.Name))
		}
		s.divide()
	}
	for _, p := range j.spouts {
		p.intake = instrumentation.Intake{
			Rate:     standing.Stands(instrumentation.Rate, p.Name),
			InFlight: int(standing.Stands(instrumentation.InFlight, p.Name)),
		}
	}
	for w := range j.processes {
		id, p := j.workerID(w), &j.processes[w]
		p.Allotment = instrumentation.Allotment{
			Cap:    standing.Stands(instrumentation.Cap, id),
			Weight: standing.Stands(instrumentation.Weight, id),
		}
		p.stageWeights = nil
		for _, t := range targets {
			worker, component := instrumentation.SplitStageName(t.Subject)
			if worker == id && component != "" && t.Knob == instrumentation.Weight {
				p.stageWeights = append(p.stageWeights, instrumentation.Target{
					Knob: instrumentation.Weight, Subject: component, To: t.To,
				})
			}
		}
	}
}

func (s *stage) active() int { return min(cmp.Or(s.width, len(s.executors)), len(s.executors)) }

// divide gives each executor its part of the input: by its tasks, or under a width in turn.
func (s *stage) divide() {
	if s.Partitions > 0 {
		s.Source.divide(s.executors)
		return
	}
	tasks, turns := max(s.Tasks, s.Executors), 0.0
	for i := range s.executors[:s.active()] {
		turns += 1 - s.executors[i].heldBack
	}
	for i := range s.executors {
		switch e := &s.executors[i]; {
		case s.width == 0 && s.perExtraWorker == 0:
			e.share = (1 - s.HotKey) * float64(e.tasks) / float64(tasks)
		case i < s.active():
			e.share = (1 - e.heldBack) / turns
		default:
			e.share = 0
		}
	}
	s.executors[0].share += s.HotKey
}

// avoidSlowExecutors gives each executor of a spread stage as much as it is quick, as the probe does once queues build.
func (s *stage) avoidSlowExecutors() {
	var speed float64
	for _, e := range s.executors[:s.active()] {
		speed += (1 - e.heldBack) / e.cost
	}
	for i := range s.executors[:s.active()] {
		e := &s.executors[i]
		e.share = (1 - e.heldBack) / e.cost / speed
	}
}

// maxAdmitted returns the rate that a spout's intake allows. Tuples in flight bound it by Little's law.
func (j *job) maxAdmitted(p *spout) float64 {
	upperBound := math.Inf(1)
	if p.intake.Rate > 0 && p.Selectivity > 0 {
		upperBound = p.intake.Rate / p.Selectivity
	}
	if p.intake.InFlight == 0 {
		return upperBound
	}
	own, longest := slices.Index(j.spouts, p), hop
	through := map[*stage]float64{p.stage: hop}
	for _, s := range j.stages {
		for _, from := range s.inputs {
			if s.perSpout[own] > 0 {
				through[s] = max(through[s], through[from]+hop+s.executors[0].cost)
			}
		}
		longest = max(longest, through[s])
	}
	return min(upperBound, float64(p.intake.InFlight)/longest)
}

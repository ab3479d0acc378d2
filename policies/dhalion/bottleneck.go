package dhalion

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/prose"
)

const optionSlowness = "slowness"

func bottleneckOptions() []plugins.Option {
	return []plugins.Option{
		number(optionSlowness, health.SlowFactor, 1,
			"How many times its peers' time for a tuple makes an executor slow."),
	}
}

// Underprovisioned finds the stages that cause backpressure with neither a slow instance nor skew.
func Underprovisioned() Diagnoser { return ofBackpressure(plugins.Underprovisioned) }

// SlowInstance finds the stages whose backpressure comes from an executor that takes longer over a tuple
// than its peers.
func SlowInstance() Diagnoser { return ofBackpressure(plugins.SlowInstance) }

// DataSkew finds the stages whose backpressure comes from an executor that gets more than its share.
func DataSkew() Diagnoser { return ofBackpressure(plugins.DataSkew) }

func ofBackpressure(cause plugins.Reason) Diagnoser {
	return Diagnoser{Name: string(cause), Options: bottleneckOptions(),
		Diagnose: func(e *Evidence, symptoms []Symptom) (found []Diagnosis) {
			for _, s := range e.Stages {
				pressure, presses := Find(symptoms, backpressure, s.Name)
				if !presses {
					continue
				}
				held, need := min(pressure.Value, 0.999), e.demandOn(s)
				if d := e.classify(s, pressure, symptoms); d.Cause == cause && !need.met() {
					found = append(found, d.sized(min(1+min(maxGrowth-1, held/(1-held)), need.aim)))
				}
			}
			return found
		}}
}

// SeveralBottlenecks makes one diagnosis of all under-provisioned stages, if there are several.
func SeveralBottlenecks() Diagnoser {
	return Diagnoser{Name: string(ManyBottlenecks), Options: bottleneckOptions(),
		Diagnose: func(e *Evidence, symptoms []Symptom) []Diagnosis {
			parts := Underprovisioned().Diagnose(e, symptoms)
			if len(parts) < 2 {
				return nil
			}
			return []Diagnosis{
				{
					Cause: ManyBottlenecks, Parts: parts,
					Text: fmt.Sprintf("%d stages are too small at once.", len(parts)),
				},
			}
		}}
}

// EarlyOverload does not wait for backpressure. It tells the same three causes apart in a
// saturated stage whose queue grows, or is large and does not drain.
func EarlyOverload() Diagnoser {
	return Diagnoser{Name: "early_overload", Options: bottleneckOptions(),
		Diagnose: func(e *Evidence, symptoms []Symptom) (found []Diagnosis) {
			for _, s := range e.Stages {
				queue, queues := Find(symptoms, growingQueue, s.Name)
				if !queues {
					queue, queues = Find(symptoms, largeQueue, s.Name)
				}
				if _, presses := Find(symptoms, backpressure, s.Name); presses || !queues ||
					len(s.saturatedInstances()) == 0 || s.Rate() == 0 {
					continue
				}
				need := e.demandOn(s)
				seen := e.toCatchUp(s.arriving(queue.Instances), s.secondsQueued())
				if !slices.ContainsFunc(e.spouts(), func(spout *Stage) bool { return spout.Activity().Acked > 0 }) {
					// Without acks, a spout seems to get through all that it puts into the queue.
					need = seen
				} else if _, _, offered := intake(e.spouts()); offered.Or(-1) < 0 {
					need = demand{min(need.must, seen.must), min(need.aim, seen.aim)}
				}
				if need.known() && !need.met() {
					found = append(found, e.classify(s, queue, symptoms).sized(min(maxGrowth, need.aim)))
				}
			}
			return found
		}}
}

// arriving returns what is sent to some instances, as a multiple of what they get through.
func (s *Stage) arriving(instances []int) float64 {
	var done, growth float64
	for _, i := range instances {
		done += s.Instances[i].Rate
		growth += s.Instances[i].QueueGrowth.Or(0)
	}
	return 1 + growth/max(done, 1e-9)
}

func (d Diagnosis) sized(factor float64) Diagnosis {
	d.Factor = factor
	if len(d.Instances) == 0 {
		d.Text += fmt.Sprintf(" It should get through %.2f times as much.", factor)
	}
	return d
}

// classify says why a stage is a bottleneck. A queue that has gathered at a few executors is not
// enough to blame them: under a limit on pending tuples, the least imbalance draws all of it.
func (e *Evidence) classify(s *Stage, trigger Symptom, symptoms []Symptom) Diagnosis {
	d := Diagnosis{Component: s.Name, Symptoms: []Symptom{trigger}}
	queues, queuesDiffer := Find(symptoms, queueSkew, s.Name)
	rates, ratesDiffer := Find(symptoms, rateSkew, s.Name)
	suspects := queues.Instances
	if queuesDiffer {
		d.Symptoms = append(d.Symptoms, queues)
	} else if s.queues() == nil {
		suspects = s.saturatedInstances()
	}
	if ratesDiffer {
		d.Symptoms = append(d.Symptoms, rates)
	}

	slow := slices.DeleteFunc(slices.Clone(suspects),
		func(i int) bool { return s.slowness(i) < e.Options.Number(optionSlowness) })
	slices.SortStableFunc(slow, func(a, b int) int { return cmp.Compare(s.slowness(b), s.slowness(a)) })
	hot := slices.DeleteFunc(slices.Clone(suspects),
		func(i int) bool { return !slices.Contains(rates.Instances, i) || !s.standsOut(i) })
	switch {
	case len(slow) > 0:
		d.Cause, d.Instances = plugins.SlowInstance, slow
		d.Text = fmt.Sprintf("In %s, %s takes %.1f times as long over a tuple as its peers.", s.Name, s.nameOf(slow[0]),
			s.slowness(slow[0]))
	case s.useful() == nil && s.Unmeasurable == "" && len(suspects) > 0 && !ratesDiffer && !s.loadAware:
		d.Cause, d.Instances = plugins.SlowInstance, suspects
		d.Text = fmt.Sprintf("In %s, the queue gathers at %s, which gets no more than its peers.", s.Name,
			s.nameOf(suspects[0]))
	case len(hot) > 0:
		d.Cause, d.Instances = plugins.DataSkew, hot
		d.Text = fmt.Sprintf("In %s, %s.", s.Name, s.hottest(hot))
	default:
		d.Cause = plugins.Underprovisioned
		d.Text = fmt.Sprintf("%s is too small at %s, taking %s.", s.Name, prose.Plural(len(s.Instances), "executor"),
			prose.Rate(s.Rate()))
	}
	return d
}

// standsOut tells an instance that is hot from one that only has a cold peer.
func (s *Stage) standsOut(instance int) bool {
	const hotter = 1.25
	rates, others := s.ratesPerTask(), 0.0
	for i, rate := range rates {
		if i != instance {
			others += rate / float64(len(rates)-1)
		}
	}
	return rates[instance] > hotter*others
}

// slowness returns an instance's mean time per tuple as a multiple of its peers', or 0 if that is unknown.
func (s *Stage) slowness(instance int) float64 {
	useful := s.useful()
	if useful == nil {
		return 0
	}
	paces := make(health.Paces, len(useful))
	for i := range paces {
		paces[i] = health.Pace{Worker: s.Executors[i].Worker, Useful: useful[i], Rate: s.Instances[i].Rate}
	}
	return paces.Slowness(instance)
}

// hottest names the task with the most input among some instances, or among all if none is given.
func (s *Stage) hottest(instances []int) string {
	var task, place int
	var most float64
	for i, e := range s.Executors {
		for t := e.FirstTask; t <= e.LastTask; t, place = t+1, place+1 {
			rate := s.Instances[i].Rate / float64(e.LastTask-e.FirstTask+1)
			if place < len(s.TaskRates) {
				rate = s.TaskRates[place]
			}
			if rate > most && (instances == nil || slices.Contains(instances, i)) {
				task, most = t, rate
			}
		}
	}
	return fmt.Sprintf("task %d gets %.0f%% of the input", task, 100*most/max(s.Rate(), most, 1e-9))
}

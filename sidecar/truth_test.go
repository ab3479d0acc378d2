package sidecar

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

const truthCycles = 120

// anyRun starts a sidecar on a random scenario. One in mode advise stays overloaded, and so shows more states.
func anyRun(t *testing.T, r *rapid.T, edit func(scenario string) string) (*world, *stepped) {
	dir, err := os.MkdirTemp(t.TempDir(), "")
	check(r, err)
	text := edit(anyScenario(r))
	r.Log(text)
	w, c := newWorld(r, dir, []byte(text), pick(r, "policy", "auto", "ds2", "dhalion"))
	mode := pick(r, "mode", config.Advise, config.Apply)
	for i := range c.Topologies {
		c.Topologies[i].Mode = mode
	}
	return w, start(r, c, w)
}

func unedited(scenario string) string { return scenario }

func TestAllViewsShowTheSameFacts(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	rapid.Check(t, func(r *rapid.T) {
		_, s := anyRun(t, r, unedited)
		defer s.stop()
		// The API takes only so many requests at once, so each state is compared once.
		compared := map[string]bool{}
		for range truthCycles {
			check(r, s.cycle())
			for name, job := range s.status().Topologies {
				state := fmt.Sprint(job.GoalMet, job.Behind, job.FaultyReading != "", job.CatchUp.Or(0) > 0)
				if !compared[state] {
					compareViews(r, s, name, job)
					compared[state], seen[state] = true, true
				}
			}
		}
	})
	if len(seen) < 7 {
		t.Errorf("the runs reach only the states %v", seen)
	}
}

func compareViews(r *rapid.T, s *stepped, name string, job api.Topology) {
	same := func(view string, want, got any) {
		if diff := cmp.Diff(fmt.Sprint(want), fmt.Sprint(got)); diff != "" {
			r.Fatalf("%s of %s differs from the status: %s", view, name, diff)
		}
	}
	facts := func(t api.Topology) []any {
		list := []any{t.Offered, t.GoalMet, t.Behind, t.CatchUp, t.ReadAt.Or(time.Time{}).Unix(), t.FaultyReading}
		for _, c := range t.Components {
			list = append(list, c.Busy)
		}
		return list
	}
	explanation, err := s.Explain(r.Context(), name)
	check(r, err)
	same("the explanation", facts(job), facts(explanation.Status))
	detail, err := s.Detail(r.Context(), name)
	check(r, err)
	same("the page", facts(job), facts(detail.Topology))
	charted := detail.Past.Series["offered"]
	same("the chart", math.Round(job.Offered.Or(-1)), math.Round(charted[len(charted)-1].Or(-1)))

	var overview api.Overview
	check(r, json.Unmarshal(s.get(api.OverviewPath), &overview))
	isOwn := func(row api.Row) bool { return row.Name == name }
	row := overview.Topologies[slices.IndexFunc(overview.Topologies, isOwn)]
	same("the overview", facts(job)[:6], facts(api.Topology{
		Offered: row.Load, GoalMet: row.GoalMet, Behind: row.Behind, CatchUp: row.CatchUp, ReadAt: row.ReadAt,
		FaultyReading: row.FaultyReading,
	}))

	metrics := string(s.get(api.MetricsPath))
	gauge := func(family, labels string) float64 {
		line := regexp.QuoteMeta(fmt.Sprintf(`weir_%s{topology=%q%s} `, family, name, labels)) + `(\S+)`
		found := regexp.MustCompile(line).FindStringSubmatch(metrics)
		if found == nil {
			return math.NaN()
		}
		return number(r, found[1])
	}
	age := math.NaN()
	if readAt, known := job.ReadAt.Get(); known {
		age = s.status().TakenAt.Or(time.Time{}).Sub(readAt).Seconds()
	}
	same("the age's gauge", age, gauge("topology_readings_age_seconds", ""))
	same("the demand's gauge", job.Offered.Or(math.NaN()), gauge("topology_tuples_per_second", `,state="offered"`))
	same("the goal's gauge", asNumber(job.GoalMet), gauge("topology_goal_met", ""))
	for _, c := range job.Components {
		same(
			"the busy gauge",
			c.Busy.Or(math.NaN()),
			gauge("component_busy_ratio", fmt.Sprintf(",component=%q", c.Name)),
		)
	}
}

func asNumber(verdict instrumentation.Maybe[bool]) float64 {
	switch holds, known := verdict.Get(); {
	case holds:
		return 1
	case known:
		return 0
	}
	return math.NaN()
}

func number(t fatal, text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	check(t, err)
	return value
}

// The status takes medians of three readings, so it is compared where the score has not changed for four.
func TestTheSimulatorsScoreAgreesWithTheStatus(t *testing.T) {
	t.Parallel()
	compared := map[bool]int{}
	rapid.Check(t, func(r *rapid.T) {
		w, s := anyRun(t, r, func(scenario string) string {
			return regexp.MustCompile(`noise: \S+`).ReplaceAllString(scenario, "noise: 0")
		})
		defer s.stop()
		missed := map[string][]time.Duration{}
		for cycle := range truthCycles {
			check(r, s.cycle())
			for name, score := range w.Scores() {
				missed[name] = append(missed[name], score.Violation)
				met, judged := s.status().Topologies[name].GoalMet.Get()
				if cycle < 4 || !judged {
					continue
				}
				lately := score.Violation - missed[name][cycle-4]
				if met && lately == 4*s.config.Interval || !met && lately == 0 {
					r.Fatalf("%s at %s: goal_met is %t, and the score has %s of the last 2m missed: %+v", name,
						w.Elapsed(), met, lately, s.status().Topologies[name])
				}
				compared[met]++
			}
		}
	})
	if compared[true] == 0 || compared[false] == 0 {
		t.Errorf("the verdicts were only %v", compared)
	}
}

var (
	saysItFits    = regexp.MustCompile(`sizes fit|enough to catch up|Nothing calls for a change`)
	saysOffered   = regexp.MustCompile(`is offered ([\d.]+)/s|of ([\d.]+)/s (?:\(.*\) )?offered`)
	saysBusiest   = regexp.MustCompile(`the busiest is at (\d+)%`)
	saysResizeOne = regexp.MustCompile(`(c\d) from (\d+) to (\d+) executor`)
)

func TestADecisionNeverContradictsItsOwnNumbers(t *testing.T) {
	t.Parallel()
	reasons := map[string]bool{}
	rapid.Check(t, func(r *rapid.T) {
		w, s := anyRun(t, r, unedited)
		defer s.stop()
		for range truthCycles {
			check(r, s.cycle())
			for name, job := range s.status().Topologies {
				reasons[job.Decision.Reason] = true
				if why := contradiction(r, job); why != "" {
					r.Fatalf("%s at %s: %s: [%s] %s %+v", name, w.Elapsed(), why, job.Decision.Reason,
						job.Decision.Text, job.Components)
				}
			}
		}
	})
	for _, reason := range []string{"steady", "catching_up", "underprovisioned", "overprovisioned", "no_data"} {
		if !reasons[reason] {
			t.Errorf("no run decided %s", reason)
		}
	}
}

func contradiction(t fatal, job api.Topology) string {
	d := job.Decision
	for _, c := range job.Components {
		busiest := saysBusiest.FindStringSubmatch(c.Text)
		if busiest != nil && number(t, busiest[1]) > 100 && saysItFits.MatchString(d.Text) {
			return "it fits beside " + busiest[0]
		}
	}
	if offered := saysOffered.FindStringSubmatch(d.Text); offered != nil {
		if math.Abs(number(t, offered[1]+offered[2])-job.Offered.Or(-1)) > 0.5 {
			return fmt.Sprint("the status has an offer of ", job.Offered)
		}
	}
	for _, resize := range saysResizeOne.FindAllStringSubmatch(d.Text, -1) {
		if number(t, resize[2]) != float64(job.Executors[resize[1]]) || resize[2] == resize[3] {
			return fmt.Sprint("the sizes are ", job.Executors)
		}
	}
	for _, target := range d.Targets {
		first := regexp.MustCompile(target.Subject + ` from \d+ to (\d+)`).FindStringSubmatch(d.Text)
		if target.Knob == instrumentation.Executors && first != nil && number(t, first[1]) != target.To {
			return fmt.Sprint("the target is ", target)
		}
	}
	met, judged := job.GoalMet.Get()
	switch {
	case (judged && !met) != (job.Shortfall != ""):
		return fmt.Sprint("goal_met is ", job.GoalMet, ", and the shortfall ", job.Shortfall)
	case job.FaultyReading != "" && job.Phase == instrumentation.Running && (judged || d.Reason == "steady"):
		return "there is a verdict while " + job.FaultyReading
	case d.Reason == "steady" && job.Behind.Or(false) && !strings.Contains(d.Text, "meets goal.throughput"):
		return "it is behind"
	}
	return ""
}

const overloadedJob = `
duration: 1h
topologies:
  - name: job
    load: {steps: {0s: 3000}}
    goal: {backlog_age: 1m}
    components:
      - {name: source, cost: 10us}
      - {name: work, inputs: source, executors: 2, cost: 1ms}
faults: [{at: 5m, for: %s, kind: %s}]
`

func TestAdviceReturnsInTheFirstCycleWithSoundReadings(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"auto", "ds2", "dhalion"} {
		for _, fault := range []string{"metrics_lost", "metrics_frozen"} {
			for _, span := range []time.Duration{30 * time.Second, 10 * time.Minute} {
				w, c := newWorld(t, t.TempDir(), fmt.Appendf(nil, overloadedJob, span, fault), policy)
				c.Topologies[0].Mode = config.Advise
				s := start(t, c, w)
				faulty := 0
				for w.Elapsed() < 7*time.Minute+span {
					check(t, s.cycle())
					job := s.status().Topologies["job"]
					isFaulty := job.FaultyReading != ""
					if isFaulty {
						faulty++
					}
					_, hasFigures := job.Emitted.Get()
					isRight := isFaulty == (job.Decision.Reason == "no_data") && isFaulty != hasFigures &&
						isFaulty == (len(job.Decision.Targets) == 0)
					if w.Elapsed() > 4*time.Minute && !isRight {
						t.Errorf("%s with %s for %s, at %s: %q, %+v", policy, fault, span, w.Elapsed(),
							job.FaultyReading, job.Decision)
						break
					}
				}
				s.stop()
				if faulty == 0 {
					t.Errorf("%s for %s never showed", fault, span)
				}
			}
		}
	}
}

func TestAJobThatCannotKeepUpIsFlaggedWhateverItsGoal(t *testing.T) {
	t.Parallel()
	for goal, wantMet := range map[string]bool{
		"{}": false, "{latency: {p99: 10s}}": false, "{backlog_age: 1h}": true, "{throughput: 1000}": true,
	} {
		scenario := strings.Replace(fmt.Sprintf(overloadedJob, "1s", "reply_lost"), "{backlog_age: 1m}", goal, 1)
		scenario = strings.Replace(scenario, "{0s: 3000}", "{0s: 3000, 10m: 1500}", 1)
		w, c := newWorld(t, t.TempDir(), []byte(scenario), "ds2")
		c.Topologies[0].Mode = config.Advise
		s := start(t, c, w)
		// 2,000 a second get through, so 600,000 wait at 10m, and are gone 20m later.
		for _, step := range []struct {
			at      time.Duration
			catchUp float64
		}{{10 * time.Minute, -1}, {15 * time.Minute, 900}} {
			for w.Elapsed() < step.at {
				check(t, s.cycle())
			}
			job := s.status().Topologies["job"]
			if !job.Behind.Or(false) || job.GoalMet != instrumentation.Known(wantMet) ||
				math.Abs(job.CatchUp.Or(-1)-step.catchUp) > 5 {
				t.Errorf("goal %s at %s: behind %v, met %v, catches up in %v", goal, step.at, job.Behind, job.GoalMet,
					job.CatchUp)
			}
		}
		w.outage = os.ErrDeadlineExceeded
		_ = s.cycle()
		if job := s.status().Topologies["job"]; job.FaultyReading == "" || !math.IsNaN(asNumber(job.GoalMet)) {
			t.Errorf("goal %s: there is a verdict while the cluster cannot be read: %+v", goal, job)
		}
		s.stop()
	}
}

func TestASwapWithdrawsTheFormerPolicysAdvice(t *testing.T) {
	t.Parallel()
	w, c := newWorld(t, t.TempDir(), fmt.Appendf(nil, overloadedJob, "1s", "reply_lost"), "ds2")
	c.Topologies[0].Mode = config.Advise
	s := start(t, c, w)
	defer s.stop()
	for range 6 {
		check(t, s.cycle())
	}
	advice := s.status().Topologies["job"].Decision
	must(s.SetPolicy(t.Context(), api.SetPolicy{Topology: "job", Policy: "auto"}))(t)
	job := s.status().Topologies["job"]
	if len(advice.Targets) == 0 || job.Policy != "auto" || job.Decision.Reason != "swapped" ||
		job.Components[1].Text != "" {
		t.Errorf("after %+v, %s shows %+v", advice, job.Policy, job.Decision)
	}
	if answer, _ := s.Approve(t.Context(), api.Approve{Topology: "job", Targets: advice.Targets}); answer.Sent {
		t.Error("the former policy's advice was carried out")
	}
}

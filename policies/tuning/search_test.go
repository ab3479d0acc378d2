package tuning

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"github.com/weir-sidecar/weir/instrumentation"
)

// pipeline is two stages behind a limit on tuples in flight, where threads beyond 12 get in each other's way.
func pipeline(pending, split, count float64) (throughput, latency float64) {
	crowding := 1 + max(0, split+count-12)/10
	base := 4 * crowding
	throughput = min(1000*split/crowding, 500*count/crowding, 1000*pending/base)
	return throughput, max(base, 1000*pending/throughput)
}

func pipelineTable() (t Table) {
	t.Settings = []Dimension{{Name: "max_spout_pending"}, {Name: "splitters"}, {Name: "counters"}}
	for _, pending := range []float64{1, 3, 10, 30, 100, 1000} {
		for split := 1.0; split <= 8; split++ {
			for count := 1.0; count <= 12; count++ {
				if throughput, latency := pipeline(pending, split, count); int(pending+3*split+count)%7 != 0 {
					t.Rows = append(t.Rows, []float64{pending, split, count, throughput, latency})
				}
			}
		}
	}
	return t
}

func searchTable(t *testing.T, table Table, method string, options instrumentation.Options) *Run {
	t.Helper()
	r, err := table.Search(t.Context(), method, options, func(*Run) {})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func tried(r *Run) (list []string) {
	for _, trial := range r.Trials {
		list = append(list, r.Describe(trial.Values))
	}
	return list
}

func TestEachMethodTriesOnlyNewRowsAndRepeatsItselfBySeed(t *testing.T) {
	table, shuffled := pipelineTable(), pipelineTable()
	slices.Reverse(shuffled.Rows)
	for _, method := range Methods() {
		options := instrumentation.Options{"budget": 20.0, "min_throughput": 3000.0, "seed": 7.0}
		r := searchTable(t, table, method, options)
		if n := len(slices.Compact(slices.Sorted(slices.Values(tried(r))))); n != len(r.Trials) ||
			n != 20 && method != "rb" {
			t.Errorf("%s made %d trials, %d of them different", method, len(r.Trials), n)
		}
		for _, trial := range r.Trials {
			row := []float64{
				trial.Values["max_spout_pending"], trial.Values["splitters"], trial.Values["counters"],
				trial.Throughput, trial.Latency,
			}
			if !slices.ContainsFunc(table.Rows, func(other []float64) bool { return slices.Equal(row, other) }) {
				t.Errorf("%s tried %v, which is no row", method, row)
			}
		}
		if again := searchTable(t, shuffled, method, options); !slices.Equal(tried(r), tried(again)) {
			t.Errorf("%s: %q, and then %q", method, tried(r), tried(again))
		}
		options["seed"] = 8.0
		if slices.Equal(tried(r), tried(searchTable(t, table, method, options))) != (method == "rb") {
			t.Errorf("%s: the seed should matter to all but rb", method)
		}
	}
}

func TestEachMethodEndsOnASmallTable(t *testing.T) {
	for _, rows := range []int{1, 2, 9} {
		table := pipelineTable()
		table.Rows = table.Rows[:rows]
		for _, method := range Methods() {
			for _, floor := range []float64{0, 1e9} {
				r := searchTable(t, table, method, instrumentation.Options{"min_throughput": floor})
				if _, found := r.Winner(); found != (floor == 0) || len(r.Trials) > rows ||
					len(r.Trials) < rows && method != "rb" {
					t.Errorf("%s on %d rows with a floor of %v: %q", method, rows, floor, tried(r))
				}
			}
		}
	}
}

func TestBayesFindsWhatChanceDoesNot(t *testing.T) {
	hits := map[string]int{}
	for seed := range 5 {
		for _, method := range []string{"bayes", "random"} {
			// The best is 7.5 ms, with 4 and 8 executors and 30 in flight.
			r := searchTable(t, pipelineTable(), method,
				instrumentation.Options{"budget": 30.0, "min_throughput": 3400.0, "seed": float64(seed)})
			if winner, found := r.Winner(); found && winner.Latency < 1.05*7.5 {
				hits[method]++
			}
		}
	}
	if hits["bayes"] < 4 || hits["random"] > 1 {
		t.Errorf("hits of 5: %v", hits)
	}
}

func steps(name string, role Role, values ...float64) Dimension {
	return Dimension{Name: name, Role: role, Values: values}
}

func liveRun(t *testing.T, method string, given instrumentation.Options, space ...Dimension) *Run {
	t.Helper()
	o, faults := readOptions(method, given)
	r, err := o.newRun(method, space)
	if err != nil || faults != nil {
		t.Fatal(err, faults)
	}
	return r
}

func finish(r *Run, measure func(*Trial)) {
	for trial, more := r.next(); more; trial, more = r.next() {
		measure(&trial)
		r.Trials = append(r.Trials, trial)
	}
}

func measurePipeline(t *Trial) {
	t.Throughput, t.Latency = pipeline(t.Values["pending"], t.Values["split"], t.Values["count"])
	t.Busy = Values{"split": t.Throughput / 1000 / t.Values["split"], "count": t.Throughput / 500 / t.Values["count"]}
}

func pipelineSpace() []Dimension {
	return []Dimension{
		steps("pending", Pending, 2, 5, 10, 20), steps("split", Bolt, geometricRange(1, 8, true)...),
		steps("count", Bolt, geometricRange(1, 8, true)...),
	}
}

func TestRulesGoThroughTheirThreePhases(t *testing.T) {
	r := liveRun(t, "rb", instrumentation.Options{"min_throughput": 1200.0, "cores": 8.0}, pipelineSpace()...)
	finish(r, measurePipeline)
	want := []string{
		"pending=2, split=4, count=4", "pending=5, split=5, count=5", // All go up until the floor is met.
		// The busiest bolt first.
		"pending=5, split=5, count=6", "pending=5, split=6, count=5", "pending=2, split=5, count=5",
		"pending=5, split=2, count=4", // To 80%.
		"pending=5, split=1, count=5", // From the idlest to the busiest, until the floor is lost.
		"pending=5, split=5, count=5", // The winner's repeat.
	}
	if got := tried(r); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestRulesFollowTheUsersRankingAndHints(t *testing.T) {
	r := liveRun(t, "rb", instrumentation.Options{
		"min_throughput": 400.0, "cores": 8.0, "rank": []any{"pending", "split"},
		"hints": map[string]any{"pending": map[string]any{"latency": "up"}, "split": map[string]any{"latency": "down"}},
	}, pipelineSpace()...)
	finish(r, measurePipeline)
	if got := tried(r); !slices.Equal(got[1:4],
		[]string{"pending=5, split=4, count=4", "pending=10, split=4, count=4", "pending=5, split=3, count=4"}) {
		t.Errorf("got %q", got)
	}
}

func TestRulesSayWhyTheyEnd(t *testing.T) {
	r := searchTable(t, pipelineTable(), "rb", instrumentation.Options{"min_throughput": 1e9})
	if notes := strings.Join(r.Notes, " "); len(r.Trials) > 12 || !strings.Contains(notes, "floor was not reached") ||
		!strings.Contains(notes, "skips its executor phase") {
		t.Errorf("%d trials, and %q", len(r.Trials), notes)
	}
}

func TestTheDirichletStartDividesTheCores(t *testing.T) {
	sizes := geometricRange(1, 16, true)
	r := liveRun(t, "mhc", instrumentation.Options{"cores": 20.0, "budget": 8.0},
		steps("workers", Workers, 2, 3, 4), steps("ackers", Ackers, sizes...), steps("spouts", Spout, sizes...),
		steps("a", Bolt, sizes...), steps("b", Bolt, sizes...))
	finish(r, func(*Trial) {})
	for _, trial := range r.Trials {
		v := trial.Values
		if sum := v["ackers"] + v["spouts"] + v["a"] + v["b"]; v["ackers"] != v["workers"] ||
			v["spouts"] != v["workers"] || math.Abs(sum-20) > 1 {
			t.Errorf("got %v", v)
		}
	}
}

func TestNoWorkerIsLeftWithoutAnExecutor(t *testing.T) {
	r := liveRun(t, "random", nil, steps("workers", Workers, 1, 2, 3, 4), steps("a", Bolt, 1, 2))
	r.Untuned = 1
	finish(r, func(*Trial) {})
	if r.Used() != 5 {
		t.Errorf("got %q, want up to 2 workers for 1 executor and 3 for 2", tried(r))
	}
}

func TestMaximinIsALatinHypercubeWithABetterSpread(t *testing.T) {
	random, wins := rand.New(rand.NewPCG(1, 2)), 0
	for range 20 {
		design := maximin(random, 12, 3)
		for d := range 3 {
			strata := map[int]bool{}
			for _, sample := range design {
				strata[int(12*sample[d])] = true
			}
			if len(strata) != 12 {
				t.Fatalf("got %v", design)
			}
		}
		if closestPair(design) > closestPair(hypercube(random, 12, 3)) {
			wins++
		}
	}
	if wins < 16 {
		t.Errorf("it won %d of 20", wins)
	}
}

func TestALuckyLeaderIsNotNamed(t *testing.T) {
	r := liveRun(t, "random", instrumentation.Options{"min_throughput": 100.0}, steps("a", Bolt, 1, 2, 3))
	finish(r, func(trial *Trial) {
		trial.Throughput, trial.Latency = 200, trial.Values["a"]
		if trial.Purpose == Repeat && trial.Values["a"] == 1 {
			trial.Throughput = 90
		}
	})
	if winner, _ := r.Winner(); winner.Values["a"] != 2 || len(r.Trials) != 5 {
		t.Errorf("%v won, after %q", winner, tried(r))
	}
}

func TestAStoredRunGoesOnAsItWould(t *testing.T) {
	crashing := func(trial *Trial) {
		if trial.Values["split"] == 8 {
			trial.Failure = "A worker crashed."
		} else {
			measurePipeline(trial)
		}
	}
	for _, method := range Methods() {
		whole := liveRun(t, method, instrumentation.Options{"min_throughput": 1200.0, "budget": 16.0},
			pipelineSpace()...)
		finish(whole, crashing)
		text, _ := json.Marshal(whole)
		resumed := &Run{advice: whole.advice}
		if err := json.Unmarshal(text, resumed); err != nil {
			t.Fatal(err)
		}
		resumed.Trials = resumed.Trials[:4]
		finish(resumed, crashing)
		if !slices.Equal(tried(whole), tried(resumed)) {
			t.Errorf("%s: %q, and resumed %q", method, tried(whole), tried(resumed))
		}
	}
}

func TestTheProcessHasTheRightGradientAndIgnoresAnIdleDimension(t *testing.T) {
	inputs := maximin(rand.New(rand.NewPCG(3, 4)), 25, 2)
	var outputs []float64
	for _, x := range inputs {
		outputs = append(outputs, math.Sin(5*x[0]))
	}
	g := fitProcess(inputs, outputs)
	if mean, deviation := g.predict([]float64{0.5, 0.99}); math.Abs(mean-math.Sin(2.5)) > 0.03 || deviation > 0.1 ||
		g.inverseSquares[1] > g.inverseSquares[0]/25 {
		t.Errorf("got %v ± %v, with %v", mean, deviation, g.inverseSquares)
	}
	at, got := []float64{-1, 0.3, 0.2, -3}, make([]float64, 4)
	g.gradient(got, at)
	if !floats.EqualApprox(got, fd.Gradient(nil, g.cost, at, &fd.Settings{Formula: fd.Central}), 1e-4) {
		t.Errorf("got %v, want %v", got, fd.Gradient(nil, g.cost, at, nil))
	}
}

func TestRanges(t *testing.T) {
	for _, c := range []struct {
		given any
		want  string
	}{
		{"3..12:3", "[3 6 9 12]"}, {"0.1..0.3:0.1", "[0.1 0.2 0.3]"}, {"10, 2,2", "[2 10]"}, {1e6, "[1000000]"},
		{"auto", "[]"},
		{map[string]any{"min": 1.0, "max": 6.0, "step": 2.0}, "[1 3 5]"}, {[]any{true, false}, "[false true]"},
		{[]any{"G1", "Z"}, "[G1 Z]"},
		{"5..2", "is empty"}, {[]any{}, "is empty"}, {nil, "is empty"}, {"", "is empty"},
		{"1..4:0", "step must be above 0"}, {"1..1e9:1", "larger step"},
		{"1,two", `"two"`}, {"1..x", `"x"`}, {map[string]any{"min": 1.0, "mx": 2.0}, `"max"`},
		{map[string]any{"min": 1.0}, "both min and max"},
	} {
		s, err := readSpan(c.given)
		shown := []any{}
		for _, value := range s.Values {
			shown = append(shown, s.Show(value))
		}
		if got := fmt.Sprint(shown); err == nil && got != c.want ||
			err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %s, %v; want %s", c.given, got, err, c.want)
		}
	}
}

func TestNothingWorseThanTheOriginalIsNamed(t *testing.T) {
	r := liveRun(t, "random", nil, steps("a", Bolt, 1, 2, 3, 4, 5))
	r.Trials = []Trial{{Purpose: Baseline, Values: Values{"a": 9}, Latency: 10}}
	finish(r, func(trial *Trial) {
		trial.Latency = trial.Values["a"]
		if trial.Purpose == Repeat && trial.Latency < 9 {
			trial.Latency = 100
		}
	})
	if winner, _ := r.Winner(); winner.Values["a"] != 9 {
		t.Errorf("%v won", winner)
	}
}

func TestAColumnsRoleGoesByWholeWords(t *testing.T) {
	for name, want := range map[string]Role{
		"sentiment": Bolt, "generate": Bolt, "tracker_bolt": Bolt, "Spout_wait": Other, "chunksize": Other,
		"sleepMs":   Other,
		"Max_spout": Pending, "numAckers": Ackers, "topology.workers": Workers, "Spouts": Spout,
	} {
		if got := guessRole(steps(name, "", 1, 2)); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

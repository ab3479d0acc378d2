package streams

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const oneCore = "nodes: [{name: a}]\n"

func load(t *testing.T, text string) (*Model, error) {
	path := filepath.Join(t.TempDir(), "streams.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func analyze(t *testing.T, text string) Report {
	t.Helper()
	model, err := load(t, text)
	if err != nil {
		t.Fatal(err)
	}
	report, err := model.Analyze(t.Context(), func(float64) {})
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func near(t *testing.T, what string, got instrumentation.Maybe[float64], want float64) {
	t.Helper()
	if math.Abs(got.Or(-1)/want-1) > 1e-4 {
		t.Errorf("%s: %v, want %v", what, got.Or(-1), want)
	}
}

func TestThePapersProducerAndConsumers(t *testing.T) {
	const file = `nodes: [{name: a}, {name: b}, {name: c}]
network_delay: %s
streams:
  - name: s
    period: 100ms
    stages:
      - {name: left, after: producer, cost: 10ms, period: 200ms, node: b}
      - {name: right, after: producer, cost: 10ms, period: 200ms, node: c}
      - {name: producer, cost: 10ms, node: a}
`
	report := analyze(t, fmt.Sprintf(file, "0s"))
	near(t, "response", report.Streams["s"].Response, 20)
	near(t, "utilization", instrumentation.Known(report.Utilization), 0.2)
	// Its deadline is its period.
	near(t, "highest frequency", report.Streams["s"].MaxFrequency, 50)
	near(t, "for each core", report.Streams["s"].FrequencyPerCore, 50.0/3)
	near(t, "with a network", analyze(t, fmt.Sprintf(file, "3ms")).Streams["s"].Response, 23)
	if !report.Schedulable || report.NodesNeeded != instrumentation.Known(1) || report.NodesUsed != 3 {
		t.Errorf("got %+v", report)
	}
}

func TestThePapersLightStreamBesideAHeavyOne(t *testing.T) {
	const file = oneCore + `streams:
  - {name: heavy, period: 1ms, deadline: 1s, stages: [{name: work, cost: 0.5ms %s}]}
  - {name: light, period: 1ms, stages: [{name: work, cost: 0.1ms %[1]s}]}
`
	near(t, "at one priority", analyze(t, fmt.Sprintf(file, ", priority: 1")).Streams["light"].Response, 0.6)
	near(t, "by deadline", analyze(t, fmt.Sprintf(file, "")).Streams["light"].Response, 0.1)
}

func TestThePapersTrendingTopics(t *testing.T) {
	previous := 0.0
	for _, c := range []struct{ inputs, periods int }{{1, 3}, {2, 5}, {4, 9}} {
		// At 1.25 kHz, each input has its share of the tweets, and the aggregator gets them all.
		stages, counters := "", []string{}
		for n := range c.inputs {
			stages += fmt.Sprintf(
				"      - {name: source%d, cost: 800us, period: %[2]dus}\n"+
					"      - {name: counter%[1]d, after: source%[1]d, cost: 800us, period: %[2]dus}\n",
				n,
				800*c.inputs,
			)
			counters = append(counters, fmt.Sprint("counter", n))
		}
		s := analyze(t, fmt.Sprintf(`nodes: [{name: a, cores: 16}]
streams:
  - {name: ranker, period: 1s, stages: [{name: rank, cost: 1ms}]}
  - name: counter
    period: 800us
    deadline_periods: %d
    stages:
      - {name: aggregator, after: [%s], cost: 300us}
%s`, c.periods, strings.Join(counters, ", "), stages)).Streams["counter"]
		near(t, "the sum of its periods", s.PeriodBound, 0.8*float64(c.periods))
		near(t, "its deadline", s.Deadline, 0.8*float64(c.periods))
		// Parallel inputs raise the frequency until the aggregator is full.
		near(t, "highest frequency", s.MaxFrequency, min(1250*float64(c.inputs), 1e6/300))
		if !s.Schedulable || s.MaxFrequency.Or(0) <= previous {
			t.Errorf("%d inputs: %+v", c.inputs, s)
		}
		previous = s.MaxFrequency.Or(0)
	}
}

func TestSequentialStagesAddAndParallelOnesTakeTheLongest(t *testing.T) {
	s := analyze(t, `nodes: [{name: a}, {name: b}, {name: c}, {name: d}, {name: e}]
network_delay: 1ms
streams:
  - name: s
    period: 1s
    stages:
      - {name: a, cost: 1ms, node: a}
      - {name: b, cost: 20ms, node: b, jitter: 2ms, blocking: 3ms}
      - {name: c, cost: 4ms, node: c, after: [a, b]}
      - {name: d, cost: 27ms, node: d, after: a}
      - {name: e, cost: 5ms, node: e, after: [c, d, a]}
`).Streams["s"]
	near(t, "response", s.Response, 25+1+4+1+5)
}

func TestAperiodicStreamsGetNoGuarantee(t *testing.T) {
	const file = oneCore + `streams:
  - {name: timed, period: 100ms, stages: [{name: work, cost: 10ms, priority: 5}]}
  - {name: any, release: aperiodic, %s stages: [{name: work, cost: 1ms %s}]}
`
	for _, c := range []struct {
		stream, stage, problem string
		response               float64
	}{
		{"", "", "", 10},
		{"period: 10ms, budget: 2ms,", ", priority: 9", "", 13},
		{"", ", priority: 9", "background work has a priority as high", -1},
		{"deadline: 1h,", "", "can be given no deadline", 10},
		{"deadline: 1h, period: 10ms, budget: 2ms,", ", priority: 1", "can be given no deadline", 10},
	} {
		report := analyze(t, fmt.Sprintf(file, c.stream, c.stage))
		timed, other := report.Streams["timed"], report.Streams["any"]
		near(t, c.stream+c.stage, instrumentation.Known(timed.Response.Or(-1)), c.response)
		if report.Schedulable != (c.problem == "") || !strings.Contains(timed.Problem+other.Problem, c.problem) ||
			other.Response.Or(-1) != -1 ||
			other.Stages["work"].Response.Or(-1) != -1 {
			t.Errorf("%s %s: %+v", c.stream, c.stage, report)
		}
	}
}

func TestEachRemedyIsExact(t *testing.T) {
	s := analyze(t, oneCore+`streams:
  - {name: s, period: 10ms, stages: [{name: first, cost: 3ms}, {name: second, after: first, cost: 6ms}]}
`).Streams["s"]
	want := "a period of 12ms or more; a deadline of 12ms or more; a cost of 4ms or less for second; one more node, " +
		"and stages that are free to use it"
	if got := strings.Join(s.Remedies, "; "); s.Stage != "second" || got != want {
		t.Errorf("at %s: %s", s.Stage, got)
	}
}

func TestFaultsNameTheirKeys(t *testing.T) {
	stream := func(keys, stages string) string {
		return oneCore + "streams: [{name: s, " + keys + ", stages: [" + stages + "]}]"
	}
	const sound = "{name: x, cost: 1ms}"
	for text, want := range map[string]string{
		"":                                       "nodes: at least one is required",
		"version: 2":                             "this file is of version 2",
		"nodes: [{name: a, cores: 0}]":           "nodes[0].cores: must be from 1",
		stream("deadline: 1s", sound):            "streams[0].period: is required",
		stream("period: 0s", sound):              "streams[0].period: must be above 0s",
		stream("period: 1s, budget: 1ms", sound): "budget: is only for aperiodic",
		stream("period: 1s, deadline: 1s, deadline_periods: 2", sound): "deadline_periods: must be",
		stream("period: 1s", "{name: x}"):                              "stages[0].cost: is required",
		stream("period: 1s", sound+","+sound):                          `"x" comes twice`,
		stream("period: 1s", "{name: x, cost: 1ms, after: x}"):         "x comes after itself",
		stream("period: 1s", "{name: first, cost: 1ms, after: frist}"): `did you mean "first"?`,
		stream("period: 1s", "{name: x, cost: 1ms, node: b}"):          `no node is named "b"`,
		stream("period: 1s", "{name: x, cost: 1ms, label: zone=b}"):    `has the label "zone=b"`,
		stream("period: 1s", "{name: x, cost: 1ms, priority: 100}"):    "priority: must be at most 99",
		stream("period: 1s", "{name: x, cost: 1ms, jitter: -1ms}"):     "jitter: must be from 0s",
		stream("period: 1s", strings.Repeat(sound+",", maxStages+1)):   "over the limit of 2000",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200s: got %.500v, want %s", text, err, want)
		}
	}
}

func TestAProfileBecomesAFileThatCanBeAnalysed(t *testing.T) {
	costs := func(usual time.Duration) instrumentation.Histogram {
		return instrumentation.Histogram{{Latency: usual, Count: 990}, {Latency: time.Second, Count: 10}}
	}
	const odd = "a: \"b\"\n#é"
	text, err := Write(api.Profile{
		Topology: "job",
		Seconds:  10,
		Nodes: []api.ProfiledNode{
			{Name: "host", Cores: instrumentation.Known(4), Labels: map[string]string{"zone": "x"}},
		},
		Components: []api.ComponentProfile{
			{Name: odd, Role: instrumentation.Spout, Executors: 1, Rate: 100, Costs: costs(50 * time.Microsecond)},
			{
				Name:      "work",
				Role:      instrumentation.Bolt,
				Executors: 2,
				Rate:      50,
				Costs:     costs(time.Millisecond),
				Inputs:    []string{odd},
			},
			{Name: "idle", Role: instrumentation.Bolt, Executors: 1, Inputs: []string{"work"}},
		},
	}, 0.99, time.Millisecond)
	if err != nil {
		t.Fatal(err)
	}
	report := analyze(t, string(text))
	near(t, "utilization", instrumentation.Known(report.Utilization), 0.005+2*0.05)
	if s := report.Streams["job"]; strings.Join(s.Order, ",") != odd+",work/1,work/2" ||
		s.Response != instrumentation.Known(2.1) {
		t.Errorf("%+v from\n%s", s, text)
	}
}

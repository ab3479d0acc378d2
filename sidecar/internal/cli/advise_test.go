package cli

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/scenario"
)

// midwayDriver is the toy, but with a scenario that has run for 10 minutes. Each opening shows the same moment.
type midwayDriver struct{ toyDriver }

type midwayConfig struct{ toyConfig }

func (midwayDriver) Locate(values map[string][]string) (engine.Config, error) {
	return &midwayConfig{toyConfig{REST: values["toy"][0]}}, nil
}

func (c *midwayConfig) Open(engine.Environment) (engine.Engine, error) {
	s, err := scenario.Load(c.REST)
	if err != nil {
		return nil, err
	}
	simulator := sim.New(s.Cluster, s.Topologies, time.Date(2024, time.May, 1, 12, 0, 0, 0, time.UTC))
	for err == nil && simulator.Elapsed() < 10*time.Minute {
		_, err = simulator.Observe(context.Background())
	}
	return simulator, err
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

const anyJob = `
duration: 1h
noise: %v
topologies:
  - name: job
    load: {steps: {0s: %d, %dm: %d}}
    components:
      - {name: source, cost: 10us}
      - {name: parse, inputs: source, executors: %d, cost: 1ms, selectivity: %v, %s}
      - {name: store, inputs: parse, executors: %d, cost: 200us}
faults: [{at: %dm, for: 5m, kind: %s}]
`

func TestAdviseAndStatusPrintTheSameFacts(t *testing.T) {
	t.Parallel()
	parts := testParts()
	parts.Drivers = append(parts.Drivers, midwayDriver{})
	var printed strings.Builder
	for seed := range uint64(25) {
		r := rand.New(rand.NewPCG(seed, 0))
		rates := []int{200, 1500, 4000, 9000}
		load := oneOf(r, rates...)
		text := fmt.Sprintf(anyJob, oneOf(r, 0, 0.05), oneOf(r, rates...), 1+r.IntN(9), load, 1+r.IntN(8),
			oneOf(r, 0.5, 1, 3), oneOf(r, "contention: 0.05", "tasks: 24, grouping: fields, hot_key: 0.5"),
			1+r.IntN(4), oneOf(r, 1, 1, 1, 8), oneOf(r, "metrics_lost", "metrics_frozen"))
		path := writeConfig(t, text)

		var advice, shown strings.Builder
		if code := Run(t.Context(), parts, []string{"advise", "--toy", path}, &advice, &advice); code != 0 {
			t.Fatalf("exit status %d: %s", code, &advice)
		}
		c := must(locateCluster(midwayDriver{}, map[string][]string{"toy": {path}}))(t)
		c.Topologies = []config.Topology{config.DefaultTopology("*")}
		c.Topologies[0].Policy = oneOf(r, "auto", "ds2", "dhalion")
		must(0, parts.WithSidecar(sidecar.Options{Config: c}, func(s *sidecar.Sidecar) error {
			return s.Drive(t.Context(), func(status api.Status) bool {
				printStatus(&shown, status, status.TakenAt.Or(time.Time{}))
				return false
			})
		}))(t)

		if got, want := printedFacts(advice.String()), printedFacts(shown.String()); got != want {
			t.Errorf("seed %d: advise has %q, and status %q:%s\n%s\n%s", seed, got, want, text, &advice, &shown)
		}
		for _, offered := range saysOffered.FindAllStringSubmatch(advice.String(), -1) {
			if rate := must(strconv.ParseFloat(offered[1], 64))(t); math.Abs(rate/float64(load)-1) > 0.2 {
				t.Errorf("seed %d: the load is %d, and advise says %q:\n%s", seed, load, offered[0], &advice)
			}
		}
		printed.WriteString(printedFacts(advice.String()) + advice.String())
	}
	for _, state := range []string{
		"goal is met", "cannot keep up", "catches up in", "no verdict", "is offered", "; parse is 100% busy",
	} {
		if !strings.Contains(printed.String(), state) {
			t.Errorf("no advice said %q", state)
		}
	}
}

var (
	saysOffered = regexp.MustCompile(`offered ([\d.]+)/s`)
	// conditionLines are the rates, and below them the verdicts and the readings' age.
	conditionLines = regexp.MustCompile(`(?m)^  offered .*\n.*`)
	// In both tables, a component's first percentage is its busy time.
	busyCell = regexp.MustCompile(`(?m)^  (source|parse|store) [ \d-]*?(\d+%)`)
)

func printedFacts(output string) string {
	facts := conditionLines.FindString(output)
	for _, cell := range busyCell.FindAllStringSubmatch(output, -1) {
		facts += fmt.Sprintf("; %s is %s busy", cell[1], cell[2])
	}
	return facts
}

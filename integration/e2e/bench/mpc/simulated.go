package main

import (
	"fmt"
	"strings"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/simulated"
)

// scenario has two bursts, and ends when the third would begin.
func scenario(applications int) string {
	var text strings.Builder
	text.WriteString(
		"duration: 11m\nwarm_up: 1m\ninterval: 2s\nnoise: 0.02\nlive_knobs: true\nnodes: {count: 4, " +
			"cores: 8}\ntopologies:\n",
	)
	for i, class := range classes {
		fmt.Fprintf(&text, `  - name: %s
    class: %[1]s
    copies: %d
    load: {arrivals: poisson, steps: {0s: 150, 1m: 400, 3m: 150, 6m: 400, 8m: 150}}
    components:
      - {name: source, cost: 1us, cpu: 0}
      - {name: rotate, inputs: [source], tasks: 2, cost: 300us}
`, class, (applications+2-i)/3)
	}
	return text.String()
}

func (b *bench) simulate() error {
	for _, applications := range []int{200, 250, 300, 350} {
		setting, runs := fmt.Sprint("simulated, ", applications), map[string]simulated.Run{}
		for _, contender := range []string{"mpc", "cbwfq", "cbwfq --set pooled=false", "wrr"} {
			words := strings.Fields(contender)
			run, err := simulated.Simulate(scenario(applications), words[0], words[1:]...)
			if err != nil {
				return err
			}
			run.Decisions = nil
			runs[contender] = run
			show(setting, contender, run)
		}
		b.compare(setting, runs["mpc"], runs["cbwfq"])
	}
	return nil
}

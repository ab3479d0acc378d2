// Command dhalion compares the policies of "Dhalion in Action" with ds2, and checks their
// diagnoses and the demand that Kafka shows, in the simulator and on a real cluster.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
)

var policies = []string{"dhalion-slo", "dhalion-reactive", "dhalion-proactive", "dhalion-rapid", "ds2"}

// minCorrect is the target for each kind of diagnosis.
const minCorrect = 0.95

// course is how one policy took a topology to its goal.
type course struct {
	steps int
	// first is the time of the first step, and met that from which the goal was met, if it was.
	first, met time.Duration
	sizes      string
}

type race struct {
	where   string
	courses map[string]course
}

type results struct {
	scoreboard.Board
	races []race
}

func main() {
	simulatedOnly := flag.Bool("simulated", false, "leave out the real cluster")
	flag.Parse()
	var r results
	err := r.simulateRaces()
	if err == nil {
		err = r.simulateFaults()
	}
	if err == nil && !*simulatedOnly {
		os.Exit(rig.Main(30*time.Minute, devcluster.Options{Kafka: true}, r.onCluster))
	}
	if err == nil {
		err = r.print()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (r *results) onCluster(ctx context.Context, cluster *rig.Rig) error {
	if err := r.injectFaults(ctx, cluster); err != nil {
		return err
	}
	if err := r.race(ctx, cluster); err != nil {
		return err
	}
	return r.print()
}

// add judges that each policy meets the goal. The papers' predictions are no targets, and are only reported.
func (r *results) add(where string, courses map[string]course) {
	r.races = append(r.races, race{where, courses})
	reached := 0
	for _, c := range courses {
		if c.met > 0 {
			reached++
		}
	}
	reactive := courses["dhalion-reactive"]
	r.Judge(where+": policies that meet the goal", fmt.Sprint(reached), "-",
		fmt.Sprint("all ", len(policies)), reached == len(policies))
	r.Report("  first step of proactive",
		courses["dhalion-proactive"].first.String(), "reactive: "+reactive.first.String())
	r.Report("  steps of rapid", fmt.Sprint(courses["dhalion-rapid"].steps), fmt.Sprint("reactive: ", reactive.steps))
	r.Report("  steps of ds2",
		fmt.Sprint(courses["ds2"].steps), fmt.Sprintf("reactive: %d; the DS2 paper: 1 and 6", reactive.steps))
}

func (r *results) print() error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nWHERE\tPOLICY\tSTEPS\tFIRST STEP\tGOAL MET\tFINAL SIZE")
	for _, race := range r.races {
		for _, policy := range policies {
			c, met := race.courses[policy], "never"
			if c.met > 0 {
				met = c.met.String()
			}
			fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%s\t%s\n", race.where, policy, c.steps, c.first, met, c.sizes)
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	return r.Print(os.Stdout)
}

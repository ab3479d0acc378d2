// Package recovery generates scenarios in which a job is disturbed, and judges how a policy gets over them.
package recovery

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/sim"
)

const (
	// A disturbance begins once the policy has had calmTime. The job is judged for judgedTime, from
	// recoveryTime after that has passed.
	calmTime, recoveryTime, judgedTime = time.Hour, 2 * time.Hour, 10 * time.Minute
	coresPerNode, nodes                = 4, 200
)

// Scenario is a job and what befalls it. One seed gives one scenario.
type Scenario struct {
	Seed    int
	Cluster sim.Cluster
	Job     sim.Topology
	// Traits name what was drawn.
	Traits []string
}

func (s *Scenario) String() string {
	return fmt.Sprintf("seed %d (%s)", s.Seed, strings.Join(s.Traits, ", "))
}

// CountsWorkers reports whether the job is paid for by its workers, and not by its executors.
func (s *Scenario) CountsWorkers() bool { return s.Cluster.Nodes != nil || s.Cluster.Elastic }

type generator struct {
	*Scenario
	random *rand.Rand
	// rate is each spout's usual load, and inputs each component's input at that.
	rate   float64
	inputs map[string]float64
	// factors multiply the load from a time on.
	factors []sim.Point
}

// Generate draws a cluster, a graph, a load and one or two disturbances.
func Generate(seed int) *Scenario {
	g := &generator{
		Scenario: &Scenario{Seed: seed}, random: rand.New(rand.NewPCG(uint64(seed), 0)), inputs: map[string]float64{},
	}
	g.rate = g.between(500, 20_000)
	g.drawCluster()
	g.drawGraph()
	end := g.disturb(calmTime)
	if g.random.Float64() < 0.25 {
		end = max(end, g.disturb(calmTime+g.minutes(1, 30)))
	}
	g.Cluster.Duration = end + recoveryTime + judgedTime
	g.drawLoad()
	return g.Scenario
}

// has draws whether the scenario has a trait.
func (g *generator) has(trait string, chance float64) bool {
	drawn := g.random.Float64() < chance
	if drawn {
		g.Traits = append(g.Traits, trait)
	}
	return drawn
}

// between is uniform in the logarithm.
func (g *generator) between(low, high float64) float64 {
	return low * math.Pow(high/low, g.random.Float64())
}

func (g *generator) minutes(low, high float64) time.Duration {
	return time.Duration(g.between(low, high)*60) * time.Second
}

func (g *generator) drawCluster() {
	g.Cluster = sim.Cluster{
		Interval: 10 * time.Second, Seed: int64(g.Seed), Noise: 0.02, WorkerStart: 20 * time.Second,
		RestartPause: time.Duration(g.between(5, 40)) * time.Second, Elastic: g.has("extra workers", 0.5),
	}
	if g.has("nodes", 0.4) {
		g.Cluster.Nodes = &sim.Nodes{Count: nodes, Cores: coresPerNode}
	}
	if g.has("JVM warm-up", 0.3) {
		g.Cluster.JVMWarmUp = g.minutes(0.3, 1.5)
	}
	g.Job = sim.Topology{Name: "job", Workers: 1, MaxPending: 1000}
	if !g.has("no goal", 0.2) {
		g.Job.Goal = instrumentation.Goal{BacklogAge: g.minutes(1, 5)}
	}
}

func (g *generator) drawGraph() {
	spouts := []string{g.addSpout("source")}
	if g.has("two spouts", 0.2) {
		spouts = append(spouts, g.addSpout("other"))
	}
	last := g.addBolt("first", g.between(3, 30), spouts...)
	switch g.random.IntN(4) {
	case 0:
		g.addBolt("second", g.between(0.3, 10), last)
	case 1:
		g.addBolt("third", g.between(0.3, 10), g.addBolt("second", g.between(0.3, 10), last))
	case 2:
		g.Traits = append(g.Traits, "branches")
		g.addBolt("second", g.between(0.3, 10), last)
		g.addBolt("third", g.between(0.3, 10), last)
	}
	if g.CountsWorkers() {
		var executors int
		for _, c := range g.Job.Components {
			executors += c.Executors
		}
		g.Job.Workers = max(1, executors/coresPerNode)
	}
}

func costFor(work, input float64) time.Duration {
	return time.Duration(work / input * float64(time.Second))
}

func (g *generator) addSpout(name string) string {
	c := sim.Component{
		Name: name, Grouping: "shuffle", Executors: 1, CPU: 1, Selectivity: 1,
		Cost: costFor(g.between(0.02, 0.2), g.rate),
	}
	if g.random.Float64() < 0.6 {
		c.Partitions = 8 + g.random.IntN(25)
		if g.has("dormant partitions", 0.15) {
			c.DormantPartitions = c.Partitions / 4
		}
		if g.has("skewed partitions", 0.15) {
			c.HotPartition = g.between(0.1, 0.4)
		}
	}
	c.Unmetered = g.has("no backlog reading", 0.1)
	if g.has("a backlog at the start", 0.1) {
		c.Backlog = g.rate * g.minutes(2, 20).Seconds()
	}
	g.inputs[name], g.Job.Components = g.rate, append(g.Job.Components, c)
	return name
}

// addBolt adds one that keeps so many executors busy at the usual load.
func (g *generator) addBolt(name string, work float64, from ...string) string {
	for _, c := range g.Job.Components {
		for _, sender := range from {
			if c.Name == sender {
				g.inputs[name] += g.inputs[sender] * c.Selectivity
			}
		}
	}
	c := sim.Component{
		Name: name, Inputs: from, Grouping: "shuffle", Cost: costFor(work, g.inputs[name]), CPU: 1,
		Selectivity: g.between(0.5, 3), Executors: int(math.Ceil(work * g.between(0.8, 2.5))),
	}
	if g.has(name+" waits", 0.4) {
		c.CPU = g.between(0.05, 0.3)
	}
	if g.random.Float64() < 0.6 || g.Cluster.Elastic {
		c.Tasks = 12 * int(math.Ceil(work*g.between(5, 8)/12))
	}
	// The simulator spreads no keyed stage, so one that computes would be bound by the base workers.
	if (!g.Cluster.Elastic || g.Cluster.Nodes == nil) && name != "first" && g.has(name+" is keyed", 0.4) {
		c.Grouping, c.Tasks = "fields", max(c.Tasks, 12*int(math.Ceil(work/2)))
	}
	switch {
	case g.has(name+" contends", 0.12):
		c.Contention = g.between(0.02, 0.12) / max(work, 1)
	case g.has(name+" has a best size", 0.06):
		c.Coherency = g.between(0.005, 0.03) / max(work*work, 1)
	}
	// Without a goal, no backlog is allowed, and so no flush.
	if !g.Job.Goal.IsZero() && g.has(name+" flushes", 0.15) {
		c.Flush.Every = g.minutes(0.1, 1)
		c.Flush.Takes = time.Duration(float64(c.Flush.Every) * g.between(0.01, 0.08))
	}
	g.Job.Components = append(g.Job.Components, c)
	return name
}

// drawLoad gives the usual load a slow movement, and multiplies it by the disturbances' factors.
func (g *generator) drawLoad() {
	const step = 10 * time.Second
	swing, phase := 0.0, g.random.Float64()
	if g.has("a daily swing", 0.4) {
		swing = g.between(0.1, 0.4)
	}
	g.Job.Load.Poisson = g.random.Float64() < 0.3
	factors := sim.Load{Points: append([]sim.Point{{Rate: 1}}, g.factors...)}
	for at := time.Duration(0); at <= g.Cluster.Duration; at += step {
		rate := g.rate * (1 + swing*math.Sin(2*math.Pi*(at.Hours()/24+phase))) * factors.Rate(at)
		g.Job.Load.Points = append(g.Job.Load.Points, sim.Point{At: at, Rate: rate})
	}
}

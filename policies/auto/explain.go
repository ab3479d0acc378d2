package auto

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/auto/internal/schedule"
	"github.com/weir-sidecar/weir/policies/internal/dataflow"
	"github.com/weir-sidecar/weir/policies/internal/prose"
)

func (r *round) explain(remark string) plugins.Proposal {
	p := r.Explain()
	p.Text = strings.TrimSpace(p.Text + " " + remark)
	p.Outlook = r.plan.outlook
	// Only growth that answers a backlog can be asked to show a gain.
	if r.Direction == dataflow.Grow && !r.Behind() && !r.QueuesInside() {
		p.Kind = plugins.Anticipatory
	}
	switch goal := r.wait.unreachable; {
	case p.Reason == plugins.Underprovisioned && r.Direction == dataflow.Grow && r.load.level < r.capacity() && !r.Behind():
		p.Reason = reasonRiseAhead
	case len(p.Targets) > 0:
	case r.backoffLeft() > 0:
		p.Reason = plugins.Confirming
	case p.Reason == plugins.FallingBehind && r.onlyThroughput() && r.emitted >= 0.99*r.Goal.Throughput:
		p.Reason = plugins.Steady
		p.Text = fmt.Sprintf("It gets through %s of %s offered, which meets goal.throughput. The rest waits.", prose.Rate(r.emitted), prose.Rate(r.demand))
	case p.Reason == plugins.FallingBehind && r.backlog > 0 && r.load.level < r.capacity() && r.waited() < r.allowedWait():
		p.Reason, p.Text = plugins.CatchingUp, fmt.Sprintf("The sizes are good for %s, which works off the backlog of %.0f at a load of %s.",
			prose.Rate(min(r.capacity(), r.maxLoad)), r.backlog, prose.Rate(r.load.level))
	case p.Reason == plugins.Steady && goal.Bound > 0:
		p.Reason = reasonLatencyFloor
		p.Text += fmt.Sprintf(" A tuple that waits in no queue takes %.1f ms, so no size meets the goal of %s.", 1000*r.wait.floor, goal.Bound)
	case p.Reason == plugins.Steady && r.wait.tail.Bound > 0:
		p.Reason = reasonLatencyFloor
		p.Text += fmt.Sprintf(" Its slowest tuples miss the goal of %s although queues are short, which more executors would not mend.", r.wait.tail.Bound)
	}
	if len(p.Targets) > 0 && r.Direction != dataflow.Stay {
		p.Chain = r.plan.chain
	}
	return p
}

// details is what the status shows. Loads are in tuples per second.
type details struct {
	Forecast struct {
		Method string    `json:"method"`
		Start  time.Time `json:"start"`
		Step   float64   `json:"step_seconds"`
		Load   []float64 `json:"load"`
		// High is two deviations above.
		High []float64 `json:"high"`
	} `json:"forecast"`
	Plan         []plannedSize `json:"plan"`
	RestartPrice float64       `json:"restart_price"`
	Savings      savings       `json:"savings"`
}

type plannedSize struct {
	At        time.Time      `json:"at"`
	Capacity  float64        `json:"capacity"`
	Executors map[string]int `json:"executors"`
}

// describe words the coming hours once for each plan.
func (r *round) describe(h *horizon, plan schedule.Plan) {
	const shown, step, told = 12 * time.Hour, 20 * time.Minute, 4
	c := &r.plan
	d := details{Plan: []plannedSize{}, RestartPrice: rounded(h.Steps[0].Price), Savings: r.savings()}
	d.Forecast.Method = c.path.Method
	d.Forecast.Start = r.now.UTC()
	d.Forecast.Step = step.Seconds()
	for at := time.Duration(0); at <= shown; at += step {
		deviation := h.Deviation * math.Sqrt(1-math.Pow(h.Lasting, 2*at.Hours()))
		d.Forecast.Load = append(d.Forecast.Load, rounded(c.path.At(at)))
		d.Forecast.High = append(d.Forecast.High, rounded(c.path.At(at)*math.Exp(2*deviation)))
	}
	var changes []string
	for t, choice := range plan.Choices {
		if choice == schedule.Keep || h.starts[t] > shown {
			continue
		}
		planned := plannedSize{r.now.Add(h.starts[t]).UTC(), rounded(h.Candidates[choice].Capacity), map[string]int{}}
		total := 0
		for i, size := range h.sizes[choice] {
			if component := r.Components[i]; component.Role != in.System && !component.Narrowable {
				planned.Executors[component.Name] = size
				if component.Role != in.Acker {
					total += size
				}
			}
		}
		d.Plan = append(d.Plan, planned)
		if len(changes) < told {
			changes = append(changes, fmt.Sprintf("%s %s", prose.Plural(total, "executor"), after(h.starts[t])))
		}
	}
	forecast := fmt.Sprintf("Going by %s, the load is %s in an hour, give or take %.0f%%.", c.path.Method, prose.Rate(c.path.At(time.Hour)), 100*c.path.InAnHour)
	if least, most := slices.Min(d.Forecast.Load), slices.Max(d.Forecast.Load); most > 1.05*least {
		forecast += fmt.Sprintf(" In the next 12 hours it ranges from %s to %s.", prose.Rate(least), prose.Rate(most))
	}
	planned := fmt.Sprintf("The plan is %s, with a restart priced at %.3g executor-hours and %d left.", cmp.Or(strings.Join(changes, ", "), "to keep the sizes"), d.RestartPrice, r.Limits.RestartsLeft)
	c.outlook = strings.TrimSpace(forecast + " " + planned + " " + d.Savings.String())
	c.chain = []plugins.Step{{Kind: "forecast", Name: "load", Text: forecast}, {Kind: "plan", Name: "sizes", Text: planned}}
	// A figure that JSON cannot hold comes of an impossible reading, and is better not shown.
	c.details, _ = json.Marshal(d)
}

func after(d time.Duration) string {
	if d == 0 {
		return "now"
	}
	return "in " + strings.TrimSuffix(d.String(), "0s")
}

func rounded(x float64) float64 { return prose.Round(x, 4) }

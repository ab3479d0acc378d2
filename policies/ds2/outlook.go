package ds2

import (
	"fmt"
	"math"
	"strings"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/internal/prose"
)

// outlook names the loads at which the first stage would leave its band.
func (p *plan) outlook() string {
	if p.course() != stay || p.behind() {
		return ""
	}
	var demand float64
	for _, s := range p.sources {
		demand += s.demand
	}
	var grows, shrinks string
	above, below := math.Inf(1), 0.0
	for i, stage := range p.stages {
		s, c := stage.split, p.Components[i]
		if stage.leftAlone != "" || stage.work == 0 || c.Role == in.Spout {
			continue
		}
		share := s.busiest(stage.present)
		if at := demand * p.options.high / (stage.work * share); at < above && s.best()*s.tolerance < share {
			above, grows = at, c.Name
		}
		if stage.present <= s.least || c.Role == in.Acker {
			continue
		}
		if at := demand * p.options.low / (stage.work * s.busiest(stage.present-1)); at > below {
			below, shrinks = at, c.Name
		}
	}
	var clauses []string
	if grows != "" {
		clauses = append(clauses, fmt.Sprintf("%s grows if the load passes %s", grows, prose.Rate(above)))
	}
	if shrinks != "" {
		clauses = append(clauses, fmt.Sprintf("%s shrinks if the load stays below %s", shrinks, prose.Rate(below)))
	}
	if len(clauses) == 0 {
		return ""
	}
	return fmt.Sprintf("At the present cost of a tuple, %s. The load is %s.", strings.Join(clauses, ", and "), prose.Rate(demand))
}

package ds2

import (
	"fmt"
	"math"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/internal/dataflow"
	"github.com/weir-sidecar/weir/policies/internal/prose"
)

// outlook names the loads at which the first stage would leave its band.
func (p *sizer) outlook() string {
	if p.OverallDirection() != dataflow.Stay || p.Behind() {
		return ""
	}
	var demand float64
	for _, s := range p.Sources {
		demand += s.Demand
	}
	var grows, shrinks string
	above, below := math.Inf(1), 0.0
	for i, stage := range p.Stages {
		s, c := stage.Split, p.Components[i]
		if stage.LeftAlone != "" || stage.Work == 0 || c.Role == instrumentation.Spout {
			continue
		}
		share := s.Busiest(stage.Present)
		if at := demand * p.options.High / (stage.Work * share); at < above && s.Best()*s.Tolerance < share {
			above, grows = at, c.Name
		}
		if stage.Present <= s.Min || c.Role == instrumentation.Acker {
			continue
		}
		if at := demand * p.options.low / (stage.Work * s.Busiest(stage.Present-1)); at > below {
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
	return fmt.Sprintf("At the present cost of a tuple, %s. The load is %s.", strings.Join(clauses, ", and "),
		prose.Rate(demand))
}

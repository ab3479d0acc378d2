package ds2

import (
	"fmt"
	"math"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/internal/dataflow"
	"github.com/weir-sidecar/weir/policies/internal/prose"
)

const (
	// fewRestarts is the number from which growth is rationed.
	fewRestarts = 6
	// peakHalfLife lets yesterday's peak count almost in full.
	peakHalfLife = 7 * 24 * time.Hour
	maxAhead     = 4
)

// peak is the highest demand of late.
type peak struct {
	rate float64
	at   time.Time
}

// growthFactor takes in the demand, and returns the multiple of it to grow for. While restarts
// are plenty that is 1. The last few must last all the way up to the peak.
func (p *peak) growthFactor(sources []dataflow.Source, now time.Time, limits instrumentation.Limits) float64 {
	var demand float64
	for _, s := range sources {
		demand += s.Demand
	}
	p.rate = max(demand, p.rate*math.Exp2(-now.Sub(p.at).Seconds()/peakHalfLife.Seconds()))
	p.at = now
	left := float64(limits.RestartsLeft)
	if left == 0 || left > fewRestarts || 2*limits.RestartsLeft > limits.RestartsPerDay ||
		limits.RestartsLeft+2 >= limits.RestartsPerDay || demand == 0 {
		return 1
	}
	return min(max(1+1/left, math.Pow(p.rate/demand, 1/left)), maxAhead)
}

// savesEnough asks more of a shrink with each restart that the day has used, or a slow fall
// of load would spend them one executor at a time. The paper's formula knows no such thing.
func (p *sizer) savesEnough() bool {
	limits := p.Limits
	if p.options.Target == 1 || limits.RestartsPerDay == 0 {
		return true
	}
	var present, saved float64
	for i, stage := range p.Stages {
		if p.Components[i].Narrowable {
			continue
		}
		if stage.Present > stage.Split.Max && stage.LeftAlone == "" {
			return true
		}
		if p.Components[i].Role == instrumentation.Bolt || stage.Size != stage.Present {
			present += float64(stage.Present)
			saved += float64(max(0, stage.Present-stage.Size))
		}
	}
	used := limits.RestartsPerDay - 1 - limits.RestartsLeft
	return saved >= present*min(0.5, 2*float64(used-1)/float64(limits.RestartsPerDay))
}

func (p *sizer) growthRemarks() []string {
	if p.ahead <= 1 || p.Direction != dataflow.Grow {
		return nil
	}
	return []string{
		fmt.Sprintf("That is for %.1f times the load, with %s left.", p.ahead,
			prose.Plural(p.Limits.RestartsLeft, "restart")),
	}
}

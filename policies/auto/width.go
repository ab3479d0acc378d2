package auto

import (
	"time"

	"github.com/weir-sidecar/weir/policies/internal/dataflow"
)

// narrowAfter is how long a stage must be too wide. Widening waits for nothing.
const narrowAfter = 20 * time.Second

// setWidths sizes the stages that need no restart for the next moments alone.
func (r *round) setWidths() {
	hysteresis := 1.01
	ahead := 2 * r.window
	load := r.load.rise(ahead)
	drain := max(min(r.allowedWait()/2, 30*time.Second), ahead)
	if r.slack() == 0 {
		load = load * (1 + 2*r.load.noise)
		drain = max(ahead, 3*time.Second)
		hysteresis = 1.05
	}
	if r.Behind() || r.QueuesInside() {
		load += min(r.backlog/drain.Seconds(), 2*load)
	}
	load = min(load, r.maxLoad)
	for i := range r.Stages {
		stage, w := &r.Stages[i], &r.stages[i]
		if !r.Components[i].Narrowable || !r.isSized(i) {
			continue
		}
		wider := min(r.fit(i, 1, load), r.started(i))
		narrower := r.fit(i, 1, load*hysteresis)
		waited := lasted(&w.tooWideSince, narrower < stage.Present && r.MayShrink() && !r.Behind() && !r.QueuesInside(), r.now)
		w.widest = max(w.widest, narrower)
		if waited <= 0 {
			w.widest = narrower
		}
		switch {
		case wider > stage.Present:
			stage.Size, stage.Width = wider, dataflow.Grow
		case waited >= min(narrowAfter, 10*r.window):
			stage.Size = w.widest
			stage.Width = dataflow.Shrink
			w.tooWideSince = time.Time{}
		}
	}
}

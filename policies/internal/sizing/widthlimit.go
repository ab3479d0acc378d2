package sizing

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/prose"
)

const (
	// The limit is retried soon: that costs little, and a brief slowdown of a service looks like a limit.
	minBackoff, maxBackoff = time.Minute, time.Hour
	// futileReadings is how many readings in a row must show no gain.
	futileReadings = 2
)

// widthLimiter takes back widenings that did not raise throughput, which would only crowd whatever a stage waits
// for. The sidecar does as much for restarts. Its zero value is ready.
type widthLimiter struct {
	stages  map[string]*widthLimit
	workers int
}

// widthLimit is what a stage got through when all its active executors were last busy waiting.
type widthLimit struct {
	width, rate float64
	futile      int
	// maxWidth is the width that it is held to until the backoff has passed.
	maxWidth float64
	until    time.Time
	backoff  time.Duration
}

// Limit learns from a topology's readings, and keeps a proposal from growth that would not help.
func (l *widthLimiter) Limit(t *instrumentation.Topology, now time.Time, p *plugins.Proposal) {
	if !slices.Contains(t.Knobs, instrumentation.Width) || MissingReadings(t) != "" ||
		p.Reason == plugins.MemoryPressure {
		return
	}
	if l.workers != t.BaseWorkers() {
		l.stages, l.workers = map[string]*widthLimit{}, t.BaseWorkers()
	}
	for i := range t.Components {
		c := &t.Components[i]
		if !c.Narrowable || slices.Contains(t.Limits.Excluded, c.Name) {
			continue
		}
		if l.stages[c.Name] == nil {
			l.stages[c.Name] = &widthLimit{}
		}
		s := l.stages[c.Name]
		s.observe(c, now)
		if now.Before(s.until) {
			s.hold(t, c.Name, p)
		}
	}
}

func (s *widthLimit) observe(c *instrumentation.Component, now time.Time) {
	const clearlyWider = 1.25
	var useful, cpu float64
	for _, e := range c.Executors {
		if e.Reading != nil {
			useful += e.Reading.Useful.Or(0)
			cpu += e.Reading.CPU.Or(0)
		}
	}
	width, rate := float64(c.Active()), c.Activity().In
	switch {
	case now.Before(s.until):
	case useful < health.Saturated*width || cpu > useful/2 || rate == 0:
		s.futile = 0
		if now.Sub(s.until) > maxBackoff {
			s.backoff = 0
		}
		// A reading in which it was widened shows neither width.
		if useful < health.Saturated*s.width {
			s.width = 0
		}
	case s.width > 0 && width > s.width && width < clearlyWider*s.width:
	case s.width == 0 || width <= s.width || rate > s.rate*health.MinGain(width/s.width):
		s.width, s.rate, s.futile = width, rate, 0
	case s.futile+1 < futileReadings:
		s.futile++
	default:
		s.maxWidth = max(s.width, math.Ceil(s.width*rate/s.rate-0.1))
		s.futile = 0
		s.backoff = min(max(2*s.backoff, minBackoff), maxBackoff)
		s.width, s.rate, s.until = s.maxWidth, rate, now.Add(s.backoff)
	}
}

func (s *widthLimit) hold(t *instrumentation.Topology, stage string, p *plugins.Proposal) {
	stands := t.Stands(instrumentation.Width, stage)
	maxWidth := max(s.maxWidth, float64(t.Limits.Executors.Min))
	proposed := slices.IndexFunc(p.Targets,
		func(target instrumentation.Target) bool {
			return target.Knob == instrumentation.Width && target.Subject == stage
		})
	if proposed >= 0 && p.Targets[proposed].To <= maxWidth {
		return
	}
	p.Targets = slices.DeleteFunc(p.Targets,
		func(target instrumentation.Target) bool { return target.Subject == stage })
	if len(p.Targets) == 0 {
		p.Reason = plugins.ExternalLimit
		p.Expect = plugins.Effect{}
		p.Text = ""
		p.Chain = nil
	}
	if stands == 0 || stands > maxWidth {
		p.Targets = append(p.Targets,
			instrumentation.Target{Knob: instrumentation.Width, Subject: stage, From: stands, To: maxWidth})
	}
	text := fmt.Sprintf("Widening %s bought nothing, so it waits on something outside that serves about %s. "+
		"It is tried again within %s.", stage, prose.Rate(s.rate), s.backoff)
	for i := range p.Findings {
		if finding := &p.Findings[i]; finding.Component == stage {
			finding.Executors = int(maxWidth)
			finding.Reason = plugins.ExternalLimit
			finding.Text = text
		}
	}
	p.Text = strings.TrimSpace(p.Text + " " + text)
}

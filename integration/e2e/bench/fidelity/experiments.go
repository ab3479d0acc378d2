package main

import (
	"time"

	"github.com/weir-sidecar/weir/integration/sim"
)

// experiment is what both sides are given. All else is at Weir's defaults.
type experiment struct {
	name                            string
	interval, duration, shrinkDelay time.Duration
	stages                          []stage
	// extraWorkers is the most that it may have.
	extraWorkers int
	steps        []sim.Point
	// phases are fixed beforehand, and lie clear of the changes that the steps should cause.
	phases []phase
}

// stage is a shuffled bolt that waits for each tuple.
type stage struct {
	name             string
	cost             time.Duration
	executors, tasks int
}

type phase struct {
	name     string
	from, to time.Duration
}

const (
	drain      = 10 * time.Second
	maxPending = 200
)

var restarts = experiment{
	name: "restarts", interval: 10 * time.Second, duration: 450 * time.Second, shrinkDelay: time.Minute,
	stages: []stage{{"parse", 10 * time.Millisecond, 1, 24}, {"store", 5 * time.Millisecond, 1, 24}},
	steps:  []sim.Point{{At: 0, Rate: 60}, {At: 60 * time.Second, Rate: 360}, {At: 270 * time.Second, Rate: 60}},
	phases: []phase{
		{"quiet", 0, 60 * time.Second},
		{"overloaded", 60 * time.Second, 80 * time.Second},
		{"catching up", 110 * time.Second, 160 * time.Second},
		{"busy", 220 * time.Second, 270 * time.Second},
		{"too large", 280 * time.Second, 340 * time.Second},
		{"quiet again", 410 * time.Second, 450 * time.Second},
	},
}

// The simulator has no early cycles. At this interval a real sidecar has none either.
var elastic = experiment{
	name: "elastic", interval: time.Second, duration: 170 * time.Second, shrinkDelay: 20 * time.Second,
	stages: []stage{{"work", 10 * time.Millisecond, 4, 12}}, extraWorkers: 2,
	steps: []sim.Point{{At: 0, Rate: 100}, {At: 20 * time.Second, Rate: 850}, {At: 110 * time.Second, Rate: 100}},
	phases: []phase{
		{"quiet", 0, 20 * time.Second},
		{"growing", 20 * time.Second, 50 * time.Second},
		{"busy", 90 * time.Second, 110 * time.Second},
		{"shrinking", 115 * time.Second, 170 * time.Second},
	},
}

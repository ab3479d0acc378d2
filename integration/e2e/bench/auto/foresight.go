package main

import (
	"math"
	"slices"
	"time"
)

// foresight returns the least executor-hours for each number of restarts up to some, if the whole future is known.
// Its sizes always carry the load with a margin of 2%, it begins at any, and its restarts take no time.
func (c *course) foresight(maxRestarts int) []float64 {
	const steps, margin = 2016, 1.02
	load, step := c.load(), c.length/steps
	needs := make([]float64, steps)
	for i := range needs {
		at := c.warmUp + time.Duration(i)*step
		needs[i] = float64(c.executors(margin * max(load.Rate(at), load.Rate(at+step))))
	}
	// upTo[j] is the least for the first j steps, with the restarts so far.
	upTo, minHours := slices.Repeat([]float64{math.Inf(1)}, steps+1), make([]float64, maxRestarts+1)
	upTo[0] = 0
	for restarts := range minHours {
		for j := steps; j > 0; j-- {
			var size float64
			for i := j - 1; i >= 0; i-- {
				if needs[i] > size {
					size = needs[i]
				}
				if hours := upTo[i] + size*float64(j-i)*step.Hours(); hours < upTo[j] {
					upTo[j] = hours
				}
			}
		}
		minHours[restarts] = upTo[steps]
	}
	return minHours
}

// work returns the executor-hours of the tuples themselves, on linear stages.
func (c *course) work() (hours float64) {
	load := c.load()
	for at := c.warmUp + time.Minute/2; at < c.warmUp+c.length; at += time.Minute {
		for _, each := range stages {
			hours += load.Rate(at) / each / 60
		}
	}
	return hours
}

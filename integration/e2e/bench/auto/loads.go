package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// load is a kind of load, which comes from a public trace or is generated in its likeness.
type load struct {
	name, file string
	// The rows are a step apart, and the scale makes tuples per second of them.
	step  time.Duration
	scale float64
	// generate returns rows in the trace's own unit.
	generate func(*rand.Rand) []float64
}

// Each peaks at close to what the job's tasks can carry.
var (
	taxi       = load{"taxi", "nyc_taxi.csv", 30 * time.Minute, 1, generateRides}
	tweets     = load{"tweets", "Twitter_volume_AAPL.csv", 5 * time.Minute, 2.5, generateMentions}
	burstyHour = load{"a bursty hour", "bursty.txt", time.Second, 50, generateBurstyHour}
	dayInHour  = load{"a day in an hour", "diurnal.txt", time.Second, 50, generateDayInHour}
)

// writeLoads puts a generated file in the place of each trace.
func writeLoads(folder string) error {
	for seed, l := range []load{taxi, tweets, burstyHour, dayInHour} {
		var text strings.Builder
		for _, value := range l.generate(rand.New(rand.NewPCG(uint64(seed), 0))) {
			fmt.Fprintf(&text, "%.1f\n", value)
		}
		if err := os.WriteFile(filepath.Join(folder, l.file), []byte(text.String()), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// wander returns a factor around 1 for each call, which keeps a share of its last distance from that.
func wander(random *rand.Rand, kept, deviation float64) func() float64 {
	var log float64
	return func() float64 {
		log = kept*log + deviation*math.Sqrt(1-kept*kept)*random.NormFloat64()
		return math.Exp(log)
	}
}

func bump(x, at, width float64) float64 { return math.Exp(-(x - at) * (x - at) / (2 * width * width)) }

// generateRides gives weekdays two rush hours, and weekends a late start and a long night.
func generateRides(random *rand.Rand) (rows []float64) {
	weather := wander(random, 0.9, 0.06)
	for row := range 26 * 7 * 48 {
		hour, weekday := float64(row%48)/2, row/48%7
		rides := 17_000 - 14_500*bump(hour, 4, 2) + 3000*bump(hour, 8.5, 1) + 7000*bump(hour, 20, 2)
		if weekday >= 5 {
			rides = 19_000 - 15_000*bump(hour, 6.5, 2.2) + 4000*bump(hour, 0.5, 1.5) + 4000*bump(hour, 21, 2.5)
		}
		rows = append(rows, rides*weather())
	}
	return rows
}

// generateMentions adds spikes of up to two hundred times the usual rate, which come in groups.
func generateMentions(random *rand.Rand) (rows []float64) {
	chatter := wander(random, 0.8, 0.4)
	var spike, excitement float64
	for row := range 8 * 7 * 288 {
		spike, excitement = 0.4*spike, 0.9*excitement
		if random.Float64() < 0.003+excitement {
			spike, excitement = 200*math.Pow(50, random.Float64()*random.Float64()), 0.08
		}
		rows = append(rows, (30+50*bump(float64(row%288)/12, 17, 4))*chatter()+spike)
	}
	return rows
}

func generateBurstyHour(random *rand.Rand) (rows []float64) {
	drift := wander(random, 0.995, 0.08)
	for second := range 3601 {
		minute := float64(second) / 60
		rows = append(rows, (160+450*bump(minute, 18, 2)+300*bump(minute, 42, 3))*drift())
	}
	return rows
}

func generateDayInHour(random *rand.Rand) (rows []float64) {
	drift := wander(random, 0.995, 0.04)
	for second := range 3601 {
		rows = append(rows, (150+450*bump(float64(second)/60, 32, 12))*drift())
	}
	return rows
}

package auto

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/auto/internal/cycles"
	"github.com/weir-sidecar/weir/policies/internal/prose"
)

// The details reach shownAhead, with a forecast for each shownStep.
const shownAhead, shownStep = 12 * time.Hour, 20 * time.Minute

// details is what the status shows. Loads are in tuples per second.
type details struct {
	Forecast     forecastDetails `json:"forecast"`
	Plan         []plannedSize   `json:"plan"`
	RestartPrice float64         `json:"restart_price"`
	Savings      savings         `json:"savings"`
}

type forecastDetails struct {
	Method string    `json:"method"`
	Start  time.Time `json:"start"`
	Step   float64   `json:"step_seconds"`
	Load   []float64 `json:"load"`
	// High is two deviations above the load.
	High []float64 `json:"high"`
}

type plannedSize struct {
	At        time.Time      `json:"at"`
	Capacity  float64        `json:"capacity"`
	Executors map[string]int `json:"executors"`
	// Workers is left out where they are not planned.
	Workers int `json:"workers,omitempty"`
}

func newForecastDetails(path cycles.Path, h *horizon, now time.Time) forecastDetails {
	f := forecastDetails{Method: path.Method, Start: now.UTC(), Step: shownStep.Seconds()}
	for at := time.Duration(0); at <= shownAhead; at += shownStep {
		deviation := h.Deviation * math.Sqrt(1-math.Pow(h.Lasting, 2*at.Hours()))
		f.Load = append(f.Load, rounded(path.At(at)))
		f.High = append(f.High, rounded(path.At(at)*math.Exp(2*deviation)))
	}
	return f
}

func describeForecast(path cycles.Path, loads []float64) string {
	text := fmt.Sprintf("Going by %s, the load is %s in an hour, give or take %.0f%%.",
		path.Method, prose.Rate(path.At(time.Hour)), 100*path.InAnHour)
	if lowest, highest := slices.Min(loads), slices.Max(loads); highest > 1.05*lowest {
		text += fmt.Sprintf(" In the next 12 hours it ranges from %s to %s.", prose.Rate(lowest), prose.Rate(highest))
	}
	return text
}

// namedSizes returns the sizes that take a restart, by their components' names.
func namedSizes(components []instrumentation.Component, sizes []int) map[string]int {
	byName := map[string]int{}
	for i, size := range sizes {
		if c := &components[i]; c.Role != instrumentation.System && !c.Narrowable {
			byName[c.Name] = size
		}
	}
	return byName
}

func after(d time.Duration) string {
	if d == 0 {
		return "now"
	}
	return "in " + strings.TrimSuffix(d.String(), "0s")
}

func rounded(x float64) float64 { return prose.Round(x, 4) }

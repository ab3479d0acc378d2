package trace

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/internal/text"
)

// unit is what a trace's values measure: tuples per period, or all tuples so far.
type unit struct {
	period    time.Duration
	isCounter bool
}

// minRises is the fewest from which values are suspected of being a counter.
const minRises = 6

var timeUnits = map[string]time.Duration{
	"ms": time.Millisecond, "millis": time.Millisecond, "milliseconds": time.Millisecond,
	"s": time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
	"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
	"h": time.Hour, "hr": time.Hour, "hour": time.Hour, "hours": time.Hour, "day": day, "days": day,
}

var (
	wordBreak = regexp.MustCompile(`([a-z])([A-Z])|[_-]`)
	// periodPattern matches "per minute", "/5m" and "rpm", in words.
	periodPattern = regexp.MustCompile(`(?:\bper|/|\b[rtqem]p) ?([1-9]\d{0,3})? ?([a-z]+)`)
	counterName   = regexp.MustCompile(`(?i)_total\b|counter|cumulative`)
	rateName      = regexp.MustCompile(`(?i)(^|[^a-z])i?rate`)
	// unclearName ends in the unit and the statistic with which CloudWatch gives a sum over any period.
	unclearName = regexp.MustCompile(`(?i:increase\(|\* ?60\b|(\b|_)(minute|hour)|daily|thousands|millions|` +
		`per[ _]?(row|sample|interval|period|bucket|week|month|year))|\tCount\b|^Sum\b`)
)

// PeriodsIn returns the different periods that a name mentions.
func PeriodsIn(name string) (periods []time.Duration) {
	words := strings.ToLower(wordBreak.ReplaceAllString(name, "$1 $2"))
	for _, m := range periodPattern.FindAllStringSubmatch(words, -1) {
		period := timeUnits[m[2]] * time.Duration(max(whole(m[1]), 1))
		if period > 0 && !slices.Contains(periods, period) {
			periods = append(periods, period)
		}
	}
	return periods
}

// findUnit goes by the unit that is given, or else by the values' name. Titles can only raise a doubt.
// There is at least one value, and none is NaN.
func findUnit(given, name, titles string, values []float64, span time.Duration) (unit, error) {
	if periods := PeriodsIn(given); len(periods) == 1 {
		return unit{period: periods[0]}, nil
	} else if given == "counter" {
		return unit{isCounter: true}, nil
	} else if given != "" {
		return unit{}, fmt.Errorf(`unit %s is not one such as "per minute", "per 5m" or "counter"`, text.Quote(given))
	}
	const fix = `; set unit, or head the column, as in "per second", "per 5m" or "counter"`
	periods, ofTitles := PeriodsIn(name), PeriodsIn(titles)
	rises, falls, uneven := countChanges(values)
	// JMX has counters such as MessagesInPerSec.Count.
	saysCount := strings.HasSuffix(strings.ToLower(name), "count")
	saysRate := len(periods) > 0 && !saysCount
	// A count of tuples is whole, and gains over one a second. A ramp in equal steps is a load that someone wrote.
	hasFraction := slices.ContainsFunc(values, func(v float64) bool { return math.Mod(v, 1) > 0 })
	isSlow := slices.Max(values)-slices.Min(values) < span.Seconds()
	isLoad := !saysCount && (hasFraction || isSlow || uneven < minRises)
	switch isNamedCounter := counterName.MatchString(name) && !rateName.MatchString(name) && !saysRate; {
	case isNamedCounter && 3*falls <= rises:
		return unit{isCounter: true}, nil
	case isNamedCounter:
		return unit{}, fmt.Errorf("%s is a counter's name, but its values often fall"+fix, text.Quote(name))
	case !saysRate && !isLoad && LooksCumulative(name, values):
		return unit{}, fmt.Errorf("the values keep rising, so they could be a cumulative counter and no rate%s", fix)
	case len(periods) == 1:
		return unit{period: periods[0]}, nil
	case len(periods) == 0 && slices.Equal(ofTitles, []time.Duration{time.Second}):
	case len(periods) > 1 || len(ofTitles) > 0 || unclearName.MatchString(name):
		all := strings.Join(strings.Fields(titles+" "+name), " ")
		return unit{}, fmt.Errorf("by %s the values may not be tuples per second"+fix, text.Quote(all))
	}
	return unit{period: time.Second}, nil
}

// LooksCumulative reports whether values rise as a counter's do, though their name or query has no "rate" in it.
func LooksCumulative(name string, values []float64) bool {
	rises, falls, _ := countChanges(values)
	return rises >= minRises && 8*falls <= rises && !rateName.MatchString(name)
}

// countChanges passes over NaN. A rise is uneven if it differs from the one before.
func countChanges(values []float64) (rises, falls, uneven int) {
	values = slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	lastRise := 0.0
	for i := 1; i < len(values); i++ {
		if change := values[i] - values[i-1]; change < 0 {
			falls++
		} else if change > 0 {
			if math.Abs(change-lastRise) > change/1000 {
				uneven++
			}
			rises, lastRise = rises+1, change
		}
	}
	return rises, falls, uneven
}

// perSecond converts points. A counter's rate stands at the end of its interval, and a reset leaves a gap.
func (u unit) perSecond(points []Point) (rates []Point) {
	for i, p := range points {
		if !u.isCounter {
			rates = append(rates, Point{p.At, p.Value / u.period.Seconds()})
		} else if before := points[max(i-1, 0)]; i > 0 && p.Value >= before.Value {
			rates = append(rates, Point{p.At, (p.Value - before.Value) / (p.At - before.At).Seconds()})
		}
	}
	return rates
}

package cycles

import (
	"math"
	"slices"
	"time"
)

// ensemble blends the experts by their errors, and keeps its own beside those of expecting no change.
type ensemble struct {
	// floor is added before the logarithm, so that the jitter of an idle night is no great event.
	floor, typical float64
	logs           []float64
	experts        [3]*expert
	// own and naive are the mean squared errors of the last two days, an hour and six hours ahead.
	own, naive average
	spreads    [len(leads)]spread
	// jumps is the share of steps in which the load leapt up.
	jumps average
}

const (
	byTrend = iota
	byDay
	byWeek
)

// recentSteps are those that show how lively a load is at present.
const recentSteps = 4

// spread is the usual size of an error, leaps aside: no margin would cover those.
type spread struct{ recent, lasting average }

func (s *spread) deviation() float64 { return math.Sqrt((s.recent.mean + s.lasting.mean) / 2) }

func (s *spread) add(err, weight float64) {
	err = min(math.Abs(err), 3*s.deviation()+0.02)
	s.recent.add(err*err, weight, 6*hour)
	s.lasting.add(err*err, weight, 2*day)
}

func fit(rates []float32) *ensemble {
	var sum, known float64
	for _, rate := range rates {
		if !isUnknown(rate) {
			sum, known = sum+float64(rate), known+1
		}
	}
	e := &ensemble{
		typical: max(sum/max(known, 1), minRate),
		experts: [...]*expert{newExpert(0, 0), newExpert(day, 7), newExpert(week, 4)},
	}
	e.floor = 0.02 * e.typical
	for i, lead := range leads {
		// Before anything is known, the load is taken to wander by some 8% a step.
		prior := average{mean: 0.08 * 0.08 * float64(min(lead, 5*hour)), weight: 3}
		e.spreads[i] = spread{prior, prior}
	}
	for i, rate := range rates {
		e.learn(float64(rate), i%(6*hour) == 0 || i < day && i%hour == 0 || i == len(rates)-1)
	}
	return e
}

func (e *ensemble) add(rate float64) { e.learn(rate, len(e.logs)%hour == 0) }

func (e *ensemble) learn(rate float64, solve bool) {
	if len(e.logs) == 0 && math.IsNaN(rate) {
		return
	}
	now := len(e.logs)
	e.logs = append(e.logs, math.Log(rate+e.floor))
	for i, lead := range leads {
		if now >= lead && !math.IsNaN(e.logs[now]-e.logs[now-lead]) {
			e.score(i, now-lead, e.logs[now]-e.logs[now-lead])
		}
	}
	daily := e.experts[byDay]
	e.experts[byTrend].observe(e.logs, 0)
	daily.observe(e.logs, *daily.profile.at(now + day - 1))
	e.experts[byWeek].observe(e.logs, *daily.profile.at(now + day))
	for _, x := range e.experts {
		for i := range leads {
			if solve && x.knows(now) {
				x.regressions[i].solve(leads[i])
			}
		}
	}
}

// score learns from the change that came in one lead's time after an origin.
func (e *ensemble) score(i, origin int, change float64) {
	var blended float64
	var inputs [len(e.experts)]vector
	var predicted [len(e.experts)]float64
	for n, share := range e.shares(i, origin) {
		if x := e.experts[n]; x.knows(origin) {
			inputs[n] = x.featuresAt(origin, leads[i])
			predicted[n] = x.regressions[i].weights.dot(&inputs[n])
			blended += share * predicted[n]
		}
	}
	// An error is weighted by the load, as the number of executors at stake grows with it.
	weight := min(math.Exp(e.logs[origin]+max(blended, 0))/e.typical, 1.5)
	for n, x := range e.experts {
		if !x.knows(origin) {
			continue
		}
		x.regressions[i].learn(&inputs[n], change, weight)
		if i == atHour {
			x.recent.add(min(square(change-predicted[n]), 1), weight, 3*hour)
		}
	}
	err := change
	if e.trusted() {
		err -= blended
	}
	switch i {
	case 0:
		leapt := 0.0
		if err > max(0.4, 3*e.spreads[0].deviation()) {
			leapt = 1
		}
		e.jumps.add(leapt, 1, week)
	case atHour, atSixHours:
		e.own.add(min(square(change-blended), 4), min(weight, 1), 4*day)
		e.naive.add(min(square(change), 4), min(weight, 1), 4*day)
	}
	e.spreads[i].add(err, weight)
}

func square(x float64) float64 { return x * x }

func (e *ensemble) trusted() bool { return e.own.mean < e.naive.mean }

// shares returns each expert's part at one lead. A cycle gets none until it has shown that it beats the trend alone.
func (e *ensemble) shares(i, origin int) (shares [3]float64) {
	const tiny, proof = 1e-6, 6
	var sum float64
	for n, x := range e.experts {
		ownHour := x.regressions[atHour].errors
		if n != byTrend &&
			(!x.knows(origin) || ownHour.weight < proof ||
				ownHour.mean > 0.9*e.experts[byTrend].regressions[atHour].errors.mean) {
			continue
		}
		lasting := x.regressions[i].errors
		if lasting.weight < proof {
			lasting.mean = min(ownHour.mean*float64(leads[i])/float64(hour), 1)
		}
		shares[n] = 1 / ((lasting.mean + tiny) * (x.recent.mean + tiny))
		sum += shares[n]
	}
	for n := range shares {
		shares[n] /= sum
	}
	return shares
}

func (e *ensemble) forecast(origin time.Time) *Forecast {
	f := &Forecast{
		origin: origin, Floor: e.floor, Method: "the present load",
		JumpsPerDay: e.jumps.mean * e.jumps.weight / max(e.jumps.weight, float64(day)) * float64(day),
	}
	f.InAnHour = min(e.spreads[atHour].deviation(), float64(hour)*e.spreads[0].deviation())
	f.InSixHours = min(max(e.spreads[atSixHours].deviation(), f.InAnHour), math.Sqrt(6)*f.InAnHour)
	now := len(e.logs) - 1
	f.Measured = len(e.logs) >= recentSteps
	if now < 0 {
		return f
	}
	shares := e.shares(atHour, now)
	hasCycle := e.trusted() && shares[byTrend] < 0.3
	if moved, known := e.recentMovement(); known && !hasCycle && moved < f.InAnHour {
		// What came before a calm spell was a disturbance, and says little of the hours ahead.
		f.InAnHour, f.InSixHours = moved, min(f.InSixHours, math.Sqrt(6)*moved)
		return f
	}
	if !e.trusted() {
		return f
	}
	last := e.experts[byTrend].means[0]
	if math.IsNaN(e.logs[now]) {
		last = 0
		for n, x := range e.experts {
			last += shares[n] * (*x.profile.at(now) + x.means[0])
		}
	}
	f.Method, f.Cyclic = "the recent trend", hasCycle
	if f.Cyclic && shares[byWeek] > shares[byDay] {
		f.Method = "the weekly cycle"
	} else if f.Cyclic {
		f.Method = "the daily cycle"
	}
	f.logs = append(make([]float64, 0, day+1), last)
	f.lasting = append(make([]float64, 0, day+1), 1)
	for i := range leads {
		for lead := len(f.logs); lead <= leads[i]; lead++ {
			change, lasting := e.predict(i, now, lead)
			if i > 0 && lead < leads[i] {
				nearer := float64(leads[i]-lead) / float64(leads[i]-leads[i-1])
				c, l := e.predict(i-1, now, lead)
				change += nearer * (c - change)
				lasting += nearer * (l - lasting)
			}
			f.logs = append(f.logs, last+change)
			f.lasting = append(f.lasting, min(max(lasting, 0), 1))
		}
	}
	return f
}

// recentMovement returns how far the logarithm of the load would move in an hour, at the pace of the last few steps.
func (e *ensemble) recentMovement() (_ float64, known bool) {
	if len(e.logs) < recentSteps {
		return 0, false
	}
	latest := e.logs[len(e.logs)-recentSteps:]
	moved := (slices.Max(latest) - slices.Min(latest)) * float64(hour) / (recentSteps - 1)
	return moved, !math.IsNaN(moved)
}

// predict uses one lead's weights for another. It also returns how much of a surprise now would be left by then.
func (e *ensemble) predict(i, origin, lead int) (change, lasting float64) {
	for n, share := range e.shares(i, origin) {
		if x := e.experts[n]; share > 0 {
			weights := &x.regressions[i].weights
			inputs := x.featuresAt(origin, lead)
			change += share * weights.dot(&inputs)
			lasting += share
			for _, weight := range weights[:ofProfile] {
				lasting += share * weight
			}
		}
	}
	return change, lasting
}

package cycles

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// leads are the steps ahead for which weights are learned. Those between are interpolated.
var leads = [...]int{1, 2, 3, hour, 2 * hour, 3 * hour, 6 * hour, 12 * hour, day}

const atHour, atSixHours = 3, 6

// ofDay is the place of a day among the spans.
const ofDay = 3

// spans are the steps over which the recent past is averaged.
var spans = [...]float64{1, float64(hour), float64(6 * hour), float64(day), float64(week)}

// The features are how far the residual is from each of its averages, the residual itself, and the change
// of the profile.
const (
	ofResidual = len(spans) + iota
	ofProfile
	features
)

type vector [features]float64

func (v *vector) dot(other *vector) (sum float64) {
	for i, x := range v {
		sum += x * other[i]
	}
	return sum
}

// expert predicts the change of the load's logarithm by regression on one profile: the same time of
// earlier days or weeks, or with a period of zero nothing.
type expert struct {
	period, periods int
	// profile is by step, and reaches a day ahead. origins is likewise, up to the last step.
	profile ring[float64]
	origins ring[vector]
	// since is the first step that has a profile, or -1.
	since       int
	means       [len(spans)]float64
	regressions [len(leads)]regression
	// recent is the mean squared error an hour ahead, over the last few hours.
	recent average
}

// ring holds the latest two days of something that is numbered by step.
type ring[T any] [2*day + 1]T

func (r *ring[T]) at(step int) *T { return &r[step%len(r)] }

func newExpert(period, periods int) *expert {
	e := &expert{period: period, periods: periods, since: -1}
	for i, lead := range leads {
		r := &e.regressions[i]
		if period > 0 {
			r.prior[ofProfile] = 1
			r.prior[ofDay] = math.Pow(0.97, float64(lead)) - 1
		}
		r.weights = r.prior
	}
	return e
}

// observe takes the last of the logarithms, and what stands in for a profile that it lacks.
func (e *expert) observe(logs []float64, fallback float64) {
	now := len(logs) - 1
	past := make([]float64, 0, 8)
	for k := 1; k <= e.periods; k++ {
		if i := now + day - k*e.period; i >= 0 && !math.IsNaN(logs[i]) {
			past = append(past, logs[i])
		}
	}
	*e.profile.at(now + day) = fallback
	if len(past) > 0 {
		*e.profile.at(now + day) = middle(past)
	}
	if e.since < 0 && e.period == 0 {
		e.since = now
	} else if e.since < 0 && len(past) > 0 {
		e.since = now + day
	}
	if !e.knows(now) {
		return
	}
	residual := logs[now] - *e.profile.at(now)
	if math.IsNaN(residual) {
		residual = e.means[0]
	}
	var origin vector
	for i, span := range spans {
		if now > e.since {
			origin[i] = residual - e.means[i]
		}
		e.means[i] += (residual - e.means[i]) / min(span, float64(now-e.since+1))
	}
	if e.period > 0 {
		origin[ofResidual] = residual
	}
	*e.origins.at(now) = origin
}

func (e *expert) knows(step int) bool { return e.since >= 0 && step >= e.since }

// middle is the mean, without the extremes if there are enough: one holiday should not shape the weeks after it.
func middle(values []float64) (sum float64) {
	slices.Sort(values)
	trim := (len(values) + 1) / 4
	for _, value := range values[trim : len(values)-trim] {
		sum += value
	}
	return sum / float64(len(values)-2*trim)
}

func (e *expert) featuresAt(origin, lead int) vector {
	x := *e.origins.at(origin)
	x[ofProfile] = *e.profile.at(origin + lead) - *e.profile.at(origin)
	return x
}

// regression is least squares that forgets, and that keeps to its prior until the data say otherwise.
type regression struct {
	prior, weights, moments vector
	products                [features]vector
	errors                  average
}

func (r *regression) learn(x *vector, change, weight float64) {
	const forget = 1 - 1.0/float64(3*week)
	err := change - r.weights.dot(x)
	// An outlier counts as much as an error of three deviations.
	usual := 3 * math.Sqrt(r.errors.mean+minError*minError)
	r.errors.add(min(err*err, 1), weight, 3*day)
	weight *= min(1, usual/math.Abs(err))
	for i, xi := range x {
		r.moments[i] = forget*r.moments[i] + weight*xi*change
		for j := i; j < features; j++ {
			r.products[i][j] = forget*r.products[i][j] + weight*xi*x[j]
		}
	}
}

// minError keeps the noise of a steady load from teaching that every change is soon undone.
const minError = 0.05

func (r *regression) solve(lead int) {
	const priorDeviation = 0.3
	// Errors of overlapping spans are far from independent.
	ridge := (r.errors.mean + minError*minError) * (1 + float64(lead)/2) / (priorDeviation * priorDeviation)
	normal := mat.NewSymDense(features, nil)
	right := mat.NewVecDense(features, nil)
	for i := range features {
		for j := i; j < features; j++ {
			normal.SetSym(i, j, r.products[i][j])
		}
		normal.SetSym(i, i, r.products[i][i]+ridge)
		right.SetVec(i, r.moments[i]+ridge*r.prior[i])
	}
	var factors mat.Cholesky
	if !factors.Factorize(normal) || factors.SolveVecTo(mat.NewVecDense(features, r.weights[:]), right) != nil {
		r.weights = r.prior
	}
}

// average is a weighted mean that forgets.
type average struct{ mean, weight float64 }

func (a *average) add(value, weight float64, memory int) {
	a.weight = a.weight*(1-1/float64(memory)) + weight
	if a.weight > 0 {
		a.mean += (value - a.mean) * weight / a.weight
	}
}

package forecast

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

const (
	maxDifferences, maxLags = 2, 2
	// stationaryBelow is the 5% point of the test of Kwiatkowski and others (1992).
	stationaryBelow = 0.463
	// maxPersistence keeps a model away from those whose errors never die down.
	maxPersistence      = 0.999
	maxRounds, closeFit = 30, 1e-6
)

// choose differences a series until it is stationary, and then takes the lags with the least
// Bayesian information criterion. That picks fewer needless lags than Akaike's does.
func choose(series []float64) model {
	differences := 0
	for differences < maxDifferences && wander(differenced(series, differences)) > stationaryBelow {
		differences++
	}
	var best model
	least, n := math.Inf(1), float64(len(series)-differences-maxLags)
	for ar := range maxLags + 1 {
		for ma := range maxLags + 1 {
			m := fit(series, ar, differences, ma)
			if criterion := n*math.Log(m.variance) + float64(ar+ma)*math.Log(n); criterion < least {
				best, least = m, criterion
			}
		}
	}
	return best
}

func differenced(series []float64, times int) []float64 {
	series = slices.Clone(series)
	for ; times > 0; times-- {
		series = floats.SubTo(make([]float64, len(series)-1), series[1:], series[:len(series)-1])
	}
	return series
}

// wander is that test's statistic for a series about a level. It changes the series.
func wander(series []float64) float64 {
	n := float64(len(series))
	floats.AddConst(-stat.Mean(series, nil), series)
	longRun := floats.Dot(series, series)
	lags := int(4 * math.Pow(n/100, 0.25))
	for lag := 1; lag <= lags; lag++ {
		longRun += 2 * (1 - float64(lag)/float64(lags+1)) * floats.Dot(series[lag:], series[:len(series)-lag])
	}
	if longRun <= 0 {
		return 0
	}
	floats.CumSum(series, series)
	return floats.Dot(series, series) / n / longRun
}

// fit minimizes the squared errors by the method of Levenberg and Marquardt. All orders leave out
// the same first readings, so that they can be compared.
func fit(series []float64, ar, differences, ma int) model {
	m := model{differences: differences}
	w := differenced(series, differences)
	if differences == 0 {
		m.mean = stat.Mean(w, nil)
		floats.AddConst(-m.mean, w)
	}
	weights := make([]float64, ar+ma)
	errs := errorsOf(w, weights[:ar], weights[ar:])
	squares, damping := floats.Dot(errs, errs), 1e-3
	for round := 0; round < maxRounds && ar+ma > 0; round++ {
		trial := improve(w, errs, weights, ar, damping)
		if trial == nil {
			break
		}
		theirs := errorsOf(w, trial[:ar], trial[ar:])
		gain := squares - floats.Dot(theirs, theirs)
		if !(gain >= 0) || !diesDown(trial[:ar], 1) || !diesDown(trial[ar:], -1) {
			damping *= 10
			continue
		}
		weights, errs = trial, theirs
		squares -= gain
		damping /= 10
		if gain <= closeFit*squares {
			break
		}
	}
	m.ar = weights[:ar]
	m.ma = weights[ar:]
	m.variance = squares / float64(len(w)-maxLags)
	return m
}

func errorsOf(w, ar, ma []float64) []float64 {
	errs := make([]float64, len(w))
	for t := maxLags; t < len(w); t++ {
		errs[t] = w[t]
		for i, weight := range ar {
			errs[t] -= weight * w[t-1-i]
		}
		for i, weight := range ma {
			errs[t] -= weight * errs[t-1-i]
		}
	}
	return errs
}

// improve returns weights one step on, or nil if the errors do not depend on them.
func improve(w, errs, weights []float64, ar int, damping float64) []float64 {
	n := len(weights)
	slopes := make([][]float64, n)
	curvature := mat.NewSymDense(n, nil)
	gradient := mat.NewVecDense(n, nil)
	for i := range slopes {
		source, lag := w, i+1
		if i >= ar {
			source, lag = errs, i-ar+1
		}
		// An error falls by what a weight multiplies, and passes that on as it does itself.
		slopes[i] = errorsOf(append(make([]float64, lag, len(w)), source[:len(w)-lag]...), nil, weights[ar:])
		for j := range i {
			curvature.SetSym(i, j, floats.Dot(slopes[i], slopes[j]))
		}
		curvature.SetSym(i, i, (1+damping)*floats.Dot(slopes[i], slopes[i]))
		gradient.SetVec(i, floats.Dot(slopes[i], errs))
	}
	var factors mat.Cholesky
	if !factors.Factorize(curvature) || factors.SolveVecTo(gradient, gradient) != nil {
		return nil
	}
	return floats.AddTo(make([]float64, n), weights, gradient.RawVector().Data)
}

// diesDown reports whether a recursion with up to two weights, times a sign, forgets its start.
func diesDown(weights []float64, sign float64) bool {
	var w [maxLags]float64
	floats.ScaleTo(w[:len(weights)], sign, weights)
	return math.Abs(w[1]) < maxPersistence && math.Abs(w[0]) < maxPersistence*(1-w[1])
}

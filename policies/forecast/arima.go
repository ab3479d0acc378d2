// Package forecast predicts a series of evenly spaced readings, such as an offered rate. It is pure.
package forecast

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// Point is the forecast for one step.
type Point struct{ Mean, Deviation float64 }

// Quantile returns the value that the reading stays below with some probability, if errors are normal.
func (p Point) Quantile(probability float64) float64 {
	return p.Mean + p.Deviation*distuv.UnitNormal.Quantile(probability)
}

// model is ARIMA. Once differenced and less its mean, a reading is the sum of ar times those
// before it, ma times the errors before it, and an error of its own. The zero value of ar and ma
// with one difference expects the last reading again.
type model struct {
	differences    int
	ar, ma         []float64
	mean, variance float64
}

// state is what a model needs of the past, the latest first.
type state struct {
	readings, errors [maxDifferences + maxLags]float64
}

func (s *state) push(reading, err float64) {
	copy(s.readings[1:], s.readings[:])
	copy(s.errors[1:], s.errors[:])
	s.readings[0], s.errors[0] = reading, err
}

// predictor is a model with its differences multiplied out, and where it has got to in a series.
type predictor struct {
	model
	weights []float64
	state
}

// after returns a predictor that has seen a series, whose first readings count as having no error.
func (m model) after(series []float64) predictor {
	p := predictor{model: m, weights: slices.Clone(m.ar)}
	for range m.differences {
		p.weights = append(p.weights, 0)
		for i := len(p.weights) - 1; i > 0; i-- {
			p.weights[i] -= p.weights[i-1]
		}
		p.weights[0]++
	}
	for i, reading := range series {
		if i < len(p.weights) {
			p.push(reading-p.mean, 0)
		} else {
			p.observe(reading)
		}
	}
	return p
}

func (p *predictor) next(s *state) (sum float64) {
	for i, weight := range p.weights {
		sum += weight * s.readings[i]
	}
	for i, weight := range p.ma {
		sum += weight * s.errors[i]
	}
	return sum
}

// observe returns by how much the reading was above what was expected.
func (p *predictor) observe(reading float64) float64 {
	err := reading - p.mean - p.next(&p.state)
	p.push(reading-p.mean, err)
	return err
}

func (p *predictor) forecast(steps int) []Point {
	points, path := make([]Point, steps), p.state
	// The echo of one error is how much of each later error is in a forecast's.
	var echo state
	echo.push(1, 1)
	for i, spread := 0, 0.0; i < steps; i++ {
		path.push(p.next(&path), 0)
		spread += echo.readings[0] * echo.readings[0]
		points[i] = Point{p.mean + path.readings[0], math.Sqrt(p.variance * spread)}
		echo.push(p.next(&echo), 0)
	}
	return points
}

package tuning

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"
	"gonum.org/v1/gonum/stat"
)

// prior is a normal distribution of a parameter's logarithm. With few trials the likelihood alone would overfit.
type prior struct{ centre, spread float64 }

var (
	lengthPrior = prior{math.Log(0.8), 1.2}
	signalPrior = prior{0, 1}
	noisePrior  = prior{math.Log(0.01), 1.5}
)

// minNoise keeps the covariance invertible.
const minNoise = 1e-6

// process is a Gaussian process with a Matérn 3/2 kernel, and a length for each dimension.
type process struct {
	inputs [][]float64
	// outputs are standardized by mean and scale.
	outputs     *mat.VecDense
	mean, scale float64

	inverseSquares []float64
	signal, noise  float64
	factor         mat.Cholesky
	weights        mat.VecDense
}

// fitProcess chooses the most probable parameters.
func fitProcess(inputs [][]float64, outputs []float64) *process {
	g := &process{inputs: inputs, inverseSquares: make([]float64, len(inputs[0]))}
	g.mean, g.scale = stat.PopMeanStdDev(outputs, nil)
	if !(g.scale > 1e-12*math.Abs(g.mean)) {
		g.scale = max(math.Abs(g.mean), 1)
	}
	g.outputs = mat.NewVecDense(len(outputs), nil)
	for i, y := range outputs {
		g.outputs.SetVec(i, (y-g.mean)/g.scale)
	}
	var start []float64
	for _, p := range g.priors() {
		start = append(start, p.centre)
	}
	problem := optimize.Problem{Func: g.cost, Grad: g.gradient}
	// A search that gives up has still found the best so far.
	result, _ := optimize.Minimize(problem, start,
		&optimize.Settings{MajorIterations: 20, FuncEvaluations: 40, GradientThreshold: 0.01}, &optimize.LBFGS{})
	if result == nil || math.IsInf(g.cost(result.X), 1) {
		g.cost(start)
	}
	return g
}

func (g *process) priors() []prior {
	return append(slices.Repeat([]prior{lengthPrior}, len(g.inverseSquares)), signalPrior, noisePrior)
}

// kernel also returns what, times a dimension's scaled squared gap, is its slope in that log length.
func (g *process) kernel(a, b []float64) (covariance, slope float64) {
	squared := 0.0
	for i, w := range g.inverseSquares {
		squared += w * (a[i] - b[i]) * (a[i] - b[i])
	}
	r := math.Sqrt(3 * squared)
	decay := g.signal * math.Exp(-r)
	return decay * (1 + r), 3 * decay
}

// cost takes on the parameters with these logarithms, and returns their negative log posterior.
func (g *process) cost(logs []float64) (cost float64) {
	for i := range g.inverseSquares {
		g.inverseSquares[i] = math.Exp(-2 * logs[i])
	}
	g.signal = math.Exp(logs[len(logs)-2])
	g.noise = math.Exp(logs[len(logs)-1])
	covariance := mat.NewSymDense(len(g.inputs), nil)
	for i, a := range g.inputs {
		for j, b := range g.inputs[:i] {
			k, _ := g.kernel(a, b)
			covariance.SetSym(j, i, k)
		}
		covariance.SetSym(i, i, g.signal+g.noise+minNoise)
	}
	if !g.factor.Factorize(covariance) || g.factor.SolveVecTo(&g.weights, g.outputs) != nil {
		return math.Inf(1)
	}
	for i, p := range g.priors() {
		z := (logs[i] - p.centre) / p.spread
		cost += z * z
	}
	return (cost + mat.Dot(g.outputs, &g.weights) + g.factor.LogDet()) / 2
}

func (g *process) gradient(slopes, logs []float64) {
	for i, p := range g.priors() {
		slopes[i] = (logs[i] - p.centre) / (p.spread * p.spread)
	}
	var inverse mat.SymDense
	if math.IsInf(g.cost(logs), 1) || g.factor.InverseTo(&inverse) != nil {
		return
	}
	signal, noise := &slopes[len(logs)-2], &slopes[len(logs)-1]
	for i, a := range g.inputs {
		misfit := func(j int) float64 { return inverse.At(j, i) - g.weights.AtVec(i)*g.weights.AtVec(j) }
		*signal, *noise = *signal+misfit(i)*g.signal/2, *noise+misfit(i)*g.noise/2
		for j, b := range g.inputs[:i] {
			k, slope := g.kernel(a, b)
			m := misfit(j)
			*signal += m * k
			for d, w := range g.inverseSquares {
				slopes[d] += m * slope * w * (a[d] - b[d]) * (a[d] - b[d])
			}
		}
	}
}

// predict returns the distribution of the value there, without the noise.
func (g *process) predict(x []float64) (mean, deviation float64) {
	k := make([]float64, len(g.inputs))
	for i, input := range g.inputs {
		k[i], _ = g.kernel(x, input)
	}
	mean = floats.Dot(k, g.weights.RawVector().Data)
	blas64.Trsv('T', g.factor.RawU().(*mat.TriDense).RawTriangular(), blas64.Vector{N: len(k), Inc: 1, Data: k})
	return g.mean + g.scale*mean, g.scale * math.Sqrt(max(g.signal-floats.Dot(k, k), 0)+minNoise)
}

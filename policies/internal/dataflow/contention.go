package dataflow

// Contention is how a stage's cost per tuple rises with its size: n executors pay 1 + c × (n − 1) times
// what one does. Zero is the DS2 paper's fixed cost.
type Contention float64

const (
	// MaxContention is the most that is put down to the stage. Beyond it, something outside is the limit.
	MaxContention Contention = 0.25
	// MinCostChange is the least relative change in cost that is put down to a change in size.
	MinCostChange = 0.03
)

// FitContention returns the contention under which a resize changes the cost by some ratio.
// It returns zero if none up to [MaxContention] would.
func FitContention(from, to int, ratio float64) Contention {
	c := Contention((ratio - 1) / (float64(to-1) - ratio*float64(from-1)))
	if c > 0 && c <= MaxContention {
		return c
	}
	return 0
}

// Slowdown returns the cost at one size over the cost at another.
func (c Contention) Slowdown(from, to int) float64 { return c.cost(to) / c.cost(from) }

// Marginal returns what one more executor adds to the cost at a size, as a share of that cost.
func (c Contention) Marginal(size int) float64 { return float64(c) / c.cost(size) }

func (c Contention) cost(size int) float64 { return 1 + float64(c)*float64(size-1) }

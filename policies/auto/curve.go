package auto

import (
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/policies/internal/dataflow"
)

const (
	// A cost that differs by more than costJump from the one believed is a new one, and no noise or drift.
	costJump = 0.15
	// Sizes closer than nearSize share a point.
	nearSize = 1.04
)

// curve is what a tuple costs a stage, by its size. With one point it is DS2's model.
type curve struct {
	// Points are in ascending order of size.
	Points []point `json:"points"`
	// Visits is the stage's input for each tuple of the load.
	Visits float64 `json:"visits"`
}

type point struct {
	Size int `json:"size"`
	// Cost is the seconds that a tuple takes the executor which sets the pace. CPU is the seconds that it computes.
	Cost float64 `json:"cost"`
	CPU  float64 `json:"cpu"`
	// At is when the stage last had this size.
	At time.Time `json:"at,omitzero"`
}

func (p point) isFarFrom(other point) bool { return math.Abs(p.Cost/other.Cost-1) > costJump }

func (c *curve) isSound() bool {
	return c.Visits >= 0 &&
		slices.IsSortedFunc(c.Points, func(a, b point) int { return a.Size - b.Size }) &&
		!slices.ContainsFunc(c.Points, func(p point) bool { return p.Size < 1 || p.Cost <= 0 })
}

// place returns where the point of a size is, or would be.
func (c *curve) place(size int) (i int, found bool) {
	i, found = slices.BinarySearchFunc(c.Points, size, func(p point, size int) int { return p.Size - size })
	switch {
	case found:
	case i < len(c.Points) && float64(c.Points[i].Size) < nearSize*float64(size):
		found = true
	case i > 0 && float64(size) < nearSize*float64(c.Points[i-1].Size):
		i, found = i-1, true
	}
	return i, found
}

// set takes the place of whatever was believed of one size.
func (c *curve) set(measured point) {
	if i, found := c.place(measured.Size); found {
		c.Points[i] = measured
	} else {
		c.Points = slices.Insert(c.Points, i, measured)
	}
}

// scale multiplies the cost at all sizes.
func (c *curve) scale(factor float64) {
	for i := range c.Points {
		c.Points[i].Cost *= factor
	}
}

// forget drops the points that are in doubt, but for that of one size.
func (c *curve) forget(size int, inDoubt func(point) bool) {
	if len(c.Points) > 1 {
		kept := c.nearest(size).Size
		c.Points = slices.DeleteFunc(c.Points, func(p point) bool { return p.Size != kept && inDoubt(p) })
	}
}

func olderThan(at time.Time) func(point) bool { return func(p point) bool { return p.At.Before(at) } }

// rise returns what each executor beyond the largest size measured is expected to add to the cost.
func (c *curve) rise() float64 {
	last := c.Points[len(c.Points)-1]
	// The nearest point that is far enough for the difference to be more than noise.
	i, _ := slices.BinarySearchFunc(c.Points, last.Size*3/4+1, func(p point, size int) int { return p.Size - size })
	if i == 0 || last.Cost < (1+dataflow.MinCostChange)*c.Points[i-1].Cost {
		return 0
	}
	from := c.Points[i-1]
	return min((last.Cost-from.Cost)/float64(last.Size-from.Size), last.Cost/float64(last.Size))
}

// at returns the cost at a size. The curve must have a point.
// Below the smallest size measured, a tuple is taken to get no cheaper.
func (c *curve) at(size int) float64 {
	if last := c.Points[len(c.Points)-1]; size > last.Size {
		return last.Cost + c.rise()*float64(size-last.Size)
	}
	i, exact := slices.BinarySearchFunc(c.Points, size, func(p point, size int) int { return p.Size - size })
	if exact || i == 0 {
		return c.Points[i].Cost
	}
	below, above := c.Points[i-1], c.Points[i]
	return below.Cost + (above.Cost-below.Cost)*float64(size-below.Size)/float64(above.Size-below.Size)
}

// nearest returns the point closest to a size. The curve must have one.
func (c *curve) nearest(size int) point {
	return slices.MinFunc(c.Points,
		func(a, b point) int { return max(a.Size-size, size-a.Size) - max(b.Size-size, size-b.Size) })
}

package auto

import (
	"slices"
	"time"

	"github.com/weir-sidecar/weir/policies/internal/dataflow"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

const (
	// resizeSettleTime is how long after a resize a change in cost is put down to the size.
	// Later it is a drift of all sizes.
	resizeSettleTime = 3 * time.Minute
	// Sizes closer than this share a point.
	nearSize = 1.04
)

// curve is what a tuple costs a stage, by its size. With one point it is DS2's model.
type curve struct {
	// Points are in ascending order of size.
	Points []point `json:"points"`
	// Visits is the stage's input for each tuple of the load.
	Visits float64 `json:"visits"`
	// Hot is the share of one key, which a single executor does not show.
	Hot float64 `json:"hot,omitempty"`
}

type point struct {
	Size int `json:"size"`
	// Cost is useful seconds per tuple, and CPU the part that computes.
	Cost float64 `json:"cost"`
	CPU  float64 `json:"cpu"`
	// Shortfall is by how much this size fell behind what its cost promised, as a share.
	Shortfall float64 `json:"shortfall,omitempty"`
}

func (p point) effective() float64 { return p.Cost * (1 + p.Shortfall) }

func (c *curve) isSound() bool {
	return c.Visits >= 0 && c.Hot >= 0 && c.Hot <= 1 &&
		slices.IsSortedFunc(c.Points, func(a, b point) int { return a.Size - b.Size }) &&
		!slices.ContainsFunc(c.Points, func(p point) bool { return p.Size < 1 || p.Cost <= 0 || p.Shortfall < 0 })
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

// learn moves a size's point towards a measured one. With drift, all other points move by the same
// factor, which it returns.
func (c *curve) learn(measured point, weight float64, drift bool) (factor float64, isNew bool) {
	i, found := c.place(measured.Size)
	if !found {
		c.Points = slices.Insert(c.Points, i, measured)
		return 1, true
	}
	own := &c.Points[i]
	factor = 1 + weight*(measured.Cost/own.Cost-1)
	cpu := own.CPU + weight*(measured.CPU-own.CPU)
	if drift {
		for j := range c.Points {
			c.Points[j].Cost *= factor
			c.Points[j].CPU *= factor
		}
	} else {
		own.Cost, factor = own.Cost*factor, 1
	}
	own.Size, own.CPU = measured.Size, cpu
	return factor, false
}

// rise returns what each executor beyond the largest size measured is expected to add to the cost.
func (c *curve) rise() float64 {
	last := c.Points[len(c.Points)-1]
	// The nearest point that is far enough for the difference to be more than noise.
	i, _ := slices.BinarySearchFunc(c.Points, last.Size*2/3+1, func(p point, size int) int { return p.Size - size })
	if i == 0 || last.Cost < (1+dataflow.MinCostChange)*c.Points[i-1].Cost {
		return 0
	}
	from := c.Points[i-1]
	each := (last.Cost - from.Cost) / float64(last.Size-from.Size)
	return min(each, last.Cost*dataflow.MaxContention.Marginal(last.Size))
}

// at returns the cost at a size. The curve must have a point.
// Below the smallest size measured, a tuple is taken to get no cheaper.
func (c *curve) at(size int) float64 {
	if last := c.Points[len(c.Points)-1]; size > last.Size {
		return last.Cost + c.rise()*float64(size-last.Size)
	}
	i, exact := slices.BinarySearchFunc(c.Points, size, func(p point, size int) int { return p.Size - size })
	if exact || i == 0 {
		return c.Points[i].effective()
	}
	below, above := c.Points[i-1], c.Points[i]
	return below.effective() +
		(above.effective()-below.effective())*float64(size-below.Size)/float64(above.Size-below.Size)
}

// nearest returns the point closest to a size. The curve must have one.
func (c *curve) nearest(size int) point {
	return slices.MinFunc(c.Points,
		func(a, b point) int { return max(a.Size-size, size-a.Size) - max(b.Size-size, size-b.Size) })
}

// maxUseful returns the size that carries nine tenths of what any could.
func (c *curve) maxUseful() int {
	last, each := c.Points[len(c.Points)-1], c.rise()
	if each == 0 {
		return sizing.Unbounded
	}
	return int(min(9*(last.Cost-each*float64(last.Size))/each, sizing.Unbounded))
}

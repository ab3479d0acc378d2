package tuning

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
)

// maxListed is the size up to which a space is gone through whole.
const maxListed = 5000

// point holds the place of one value of each dimension.
type point []int

func (p point) key() string {
	key := make([]byte, 0, len(p))
	for _, place := range p {
		key = binary.AppendUvarint(key, uint64(place))
	}
	return string(key)
}

// grid is the points that can be tried.
type grid struct {
	space []Dimension
	// listed are all of them, or nil if they are too many.
	listed []point
	// rows is set for a table. It leads from a point's key to the nearest row.
	rows    map[string]point
	untuned int
}

func newGrid(space []Dimension, untuned int) *grid {
	g, size := &grid{space: space, untuned: untuned}, 1
	for _, d := range space {
		size *= len(d.Values)
		if size > maxListed {
			return g
		}
	}
	for n := range size {
		p := make(point, len(space))
		for i, d := range space {
			p[i], n = n%len(d.Values), n/len(d.Values)
		}
		if slices.Equal(p, g.snap(p)) {
			g.listed = append(g.listed, p)
		}
	}
	return g
}

// snap returns the nearest point that can be tried.
func (g *grid) snap(p point) point {
	if g.rows == nil {
		return g.withoutIdleWorkers(p)
	}
	key := p.key()
	if g.rows[key] == nil {
		least := math.Inf(1)
		for _, row := range g.listed {
			if d := g.distance(p, row); d < least {
				least, g.rows[key] = d, row
			}
		}
	}
	return g.rows[key]
}

// withoutIdleWorkers follows the engine, which starts no worker that would have no executor.
func (g *grid) withoutIdleWorkers(p point) point {
	p = slices.Clone(p)
	executors := float64(g.untuned)
	for i, d := range g.space {
		if d.Role.ofExecutors() {
			executors += d.Values[p[i]]
		}
	}
	for i, d := range g.space {
		for d.Role == Workers && p[i] > 0 && d.Values[p[i]] > executors {
			p[i]--
		}
	}
	return p
}

func (g *grid) distance(a, b point) (squared float64) {
	for i := range a {
		gap := float64(a[i]-b[i]) / float64(len(g.space[i].Values))
		squared += gap * gap
	}
	return squared
}

func (g *grid) values(p point) Values {
	values := make(Values, len(p))
	for i, d := range g.space {
		values[d.Name] = d.Values[p[i]]
	}
	return values
}

// locate reverses values.
func (g *grid) locate(values Values) (p point, onGrid bool) {
	for _, d := range g.space {
		value, given := values[d.Name]
		place, found := slices.BinarySearch(d.Values, value)
		p = append(p, place)
		if !given || !found {
			return nil, false
		}
	}
	return p, true
}

func (g *grid) at(shares []float64) point {
	p := make(point, len(shares))
	for i, d := range g.space {
		p[i] = d.place(shares[i])
	}
	return p
}

func (g *grid) any(random *rand.Rand) point {
	if g.listed != nil {
		return g.listed[random.IntN(len(g.listed))]
	}
	return g.snap(g.whole().draw(g, random))
}

// box is a part of the space, in shares of each dimension.
type box struct{ low, high []float64 }

func (g *grid) whole() box {
	return box{make([]float64, len(g.space)), slices.Repeat([]float64{1}, len(g.space))}
}

func (g *grid) around(centre point, side float64) box {
	b := g.whole()
	for i, d := range g.space {
		b.low[i] = max(0, d.share(centre[i])-side/2)
		b.high[i] = min(1, d.share(centre[i])+side/2)
	}
	return b
}

func (b box) scale(shares []float64) []float64 {
	for i := range shares {
		shares[i] = b.low[i] + shares[i]*(b.high[i]-b.low[i])
	}
	return shares
}

func (b box) draw(g *grid, random *rand.Rand) point {
	shares := make([]float64, len(b.low))
	for i := range shares {
		shares[i] = random.Float64()
	}
	return g.at(b.scale(shares))
}

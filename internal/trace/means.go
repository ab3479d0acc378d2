package trace

import "time"

// Means returns the mean of each whole step between two times, with the points joined by lines.
// The times must lie within those of the points.
func Means(points []Point, from, to, step time.Duration) []float64 {
	means, next := make([]float64, max(0, (to-from)/step)), 1
	for i := range means {
		at := from + time.Duration(i)*step
		for end := at + step; at < end; {
			for points[next].At <= at {
				next++
			}
			a, b := points[next-1], points[next]
			until := min(end, b.At)
			middle := a.Value + (b.Value-a.Value)*float64(at+(until-at)/2-a.At)/float64(b.At-a.At)
			means[i], at = means[i]+middle*float64(until-at)/float64(step), until
		}
	}
	return means
}

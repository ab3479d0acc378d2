package targets

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	in "github.com/weir-sidecar/weir/instrumentation"
)

// OfPriority reports whether a target is of the knob [in.Priority].
func OfPriority(t in.Target) bool { return t.Knob == in.Priority }

// OfPlacement reports whether a target is of the knob [in.Placement].
func OfPlacement(t in.Target) bool { return t.Knob == in.Placement }

// OfCPU reports whether a target is a cap or a weight.
func OfCPU(t in.Target) bool { return t.Knob == in.Cap || t.Knob == in.Weight }

// Lapses reports whether a target stands only for as long as someone looks after it.
func Lapses(t in.Target) bool {
	return OfCPU(t) || t.Knob == in.Width || t.Knob == in.Rate || t.Knob == in.InFlight
}

// IsRoutine tells the knobs that may move in every cycle, which would flood a log.
func IsRoutine(k in.Knob) bool { return k != in.Width && Lapses(in.Target{Knob: k}) }

// IsApprovable tells the knobs that an operator can turn once, as they need no tending.
func IsApprovable(k in.Knob) bool { return k == in.Executors || k == in.Workers || k == in.Restart }

// Lasts is the opposite of Lapses.
func Lasts(t in.Target) bool { return !Lapses(t) }

// Owner returns the worker and the component that a target which lapses is of. It has one of them, or both.
func Owner(t *in.Topology, target in.Target) (w *in.Worker, c *in.Component, exists bool) {
	if !OfCPU(target) {
		c = t.Component(target.Subject)
		return nil, c, c != nil && (target.Knob == in.Width && c.Narrowable || target.Knob != in.Width && c.Role == in.Spout)
	}
	worker, component := in.SplitStageName(target.Subject)
	i := slices.IndexFunc(t.Workers, func(w in.Worker) bool { return w.ID == worker })
	if i < 0 {
		return nil, nil, false
	} else if worker == target.Subject {
		return &t.Workers[i], nil, true
	}
	c = t.Component(component)
	return &t.Workers[i], c, c != nil && target.Knob == in.Weight
}

// Setting words the value of a target that lapses.
func Setting(value float64) string {
	if value == 0 {
		return "none"
	}
	return strconv.FormatFloat(math.Round(value*1000)/1000, 'f', -1, 64)
}

// Merge returns the targets that stand after some changes, in a fixed order.
func Merge(standing, changes []in.Target) []in.Target {
	type key struct {
		knob    in.Knob
		subject string
	}
	var merged []in.Target
	seen := map[key]bool{}
	for _, t := range slices.Concat(changes, standing) {
		if t.From = 0; !seen[key{t.Knob, t.Subject}] && t.To > 0 {
			merged = append(merged, t)
		}
		seen[key{t.Knob, t.Subject}] = true
	}
	slices.SortFunc(merged, func(a, b in.Target) int {
		return cmp.Or(cmp.Compare(a.Knob, b.Knob), cmp.Compare(a.Subject, b.Subject))
	})
	return merged
}

// WithPlacement returns the targets that stand once a whole placement has replaced the last.
func WithPlacement(standing, placement []in.Target) []in.Target {
	return Merge(slices.DeleteFunc(slices.Clone(standing), OfPlacement), placement)
}

// InPlace reports whether a placement would move no executor that runs. One on a lost node does not.
func InPlace(t *in.Topology, nodes []in.Node, placement []in.Target) bool {
	workerOn := map[string]string{}
	for _, target := range placement {
		worker := t.WorkerOf(target.Subject)
		if !slices.ContainsFunc(nodes, func(n in.Node) bool { return n.ID == worker.Node }) {
			continue
		}
		if worker.Node != target.Node || cmp.Or(workerOn[worker.Node], worker.ID) != worker.ID {
			return false
		}
		workerOn[worker.Node] = worker.ID
	}
	return true
}

package targets

import (
	"cmp"
	"slices"

	in "github.com/weir-sidecar/weir/instrumentation"
)

// OfPriority reports whether a target is of the knob [in.Priority].
func OfPriority(t in.Target) bool { return t.Knob == in.Priority }

// OfPlacement reports whether a target is of the knob [in.Placement].
func OfPlacement(t in.Target) bool { return t.Knob == in.Placement }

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

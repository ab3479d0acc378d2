package instrumentation

import "fmt"

// UnsafeCrossing says, in a clause, which [Edge.LocalOnly] stream could cross workers once some
// targets are in force. It returns "" if none could.
func (t *Topology) UnsafeCrossing(targets []Target) string {
	workers := sizeAfter(targets, Workers, "", t.BaseWorkers())
	addsExtra := sizeAfter(targets, ExtraWorkers, "", 0) > t.Elastic.Assigned
	if workers <= 1 && !addsExtra {
		return ""
	}
	for _, e := range t.Edges {
		if e.LocalOnly == "" {
			continue
		}
		sender, consumer := t.Component(e.From), t.Component(e.To)
		// A local shuffle stays in its worker only if the consumer is in every one.
		staysLocal := workers <= 1 ||
			e.Grouping == LocalOrShuffle && consumer != nil && consumer.ExecutorsAfter(targets) >= workers
		reachesExtra := addsExtra && (sender != nil && sender.IsSpread() || consumer != nil && consumer.IsSpread())
		if staysLocal && !reachesExtra {
			continue
		}
		const text = "the stream %s from %s to %s could cross workers, and %s"
		return fmt.Sprintf(text, e.Stream, e.From, e.To, e.LocalOnly)
	}
	return ""
}

package instrumentation

import "fmt"

// UnsafeCrossing says, in a clause, which [Edge.LocalOnly] stream could cross workers once some
// targets are in force. It returns "" if none could.
func (t *Topology) UnsafeCrossing(targets []Target) string {
	workers := t.WorkersAfter(targets)
	if workers <= 1 {
		return ""
	}
	for _, e := range t.Edges {
		if e.LocalOnly == "" {
			continue
		}
		// A local shuffle stays in its worker only if the consumer is in every one.
		consumer := t.Component(e.To)
		if e.Grouping == LocalOrShuffle && consumer != nil && consumer.ExecutorsAfter(targets) >= workers {
			continue
		}
		const text = "the stream %s from %s to %s could cross workers, and %s"
		return fmt.Sprintf(text, e.Stream, e.From, e.To, e.LocalOnly)
	}
	return ""
}

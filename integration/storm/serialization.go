package storm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
)

type streamID struct{ component, stream string }

// serializationResult is what the probes have found of a stream's tuples. A failure outweighs any that passed.
type serializationResult struct {
	passed  bool
	failure string
}

// serializationResults has the streams that have carried a tuple.
// It outlasts the workers, which forget when they restart.
type serializationResults map[streamID]serializationResult

// learn keeps only streams that the topology has, so that no report makes it grow without bound.
func (p serializationResults) learn(edges []instrumentation.Edge, reports []*collector.Worker) {
	for _, report := range reports {
		for _, s := range report.Serialization {
			id := streamID{s.Component, s.Stream}
			was, known := p[id]
			if known || slices.ContainsFunc(edges, func(e instrumentation.Edge) bool { return streamOf(e) == id }) {
				p[id] = serializationResult{passed: was.passed || s.Passed, failure: cmp.Or(was.failure, s.Failure)}
			}
		}
	}
}

func streamOf(e instrumentation.Edge) streamID { return streamID{e.From, e.Stream} }

// localOnly returns a stream's [instrumentation.Edge.LocalOnly]. Unless needsProof is set, only a failure counts.
// unwatched, if not empty, says why no probe samples the stream now.
func (p serializationResults) localOnly(id streamID, needsProof bool, unwatched string) string {
	const unproven = "nothing proves that its tuples serialize, as "
	found, carried := p[id]
	switch {
	case found.failure != "":
		return "its tuples do not serialize: " + found.failure
	case found.passed || !needsProof || strings.HasPrefix(id.stream, "__"):
		return ""
	case unwatched != "":
		return unproven + unwatched
	case carried:
		return unproven + "the probe could try none of them; it passes over those above 1 MB"
	default:
		return ""
	}
}

// markLocalOnly returns the edges. They are shared between snapshots, so it changes only a copy.
func (t *topology) markLocalOnly(workers []assignment) []instrumentation.Edge {
	// With several workers, Storm serializes the tuples already.
	single, unwatched := len(workers) == 1, ""
	if single {
		unwatched = whyUnwatched(t.probed, t.heard[workers[0].slot])
	}
	edges, shared := t.edges, true
	for i, e := range t.edges {
		reason := t.serializationResults.localOnly(streamOf(e), single, unwatched)
		if reason == "" {
			continue
		}
		if shared {
			edges, shared = slices.Clone(edges), false
		}
		edges[i].LocalOnly = reason
	}
	return edges
}

func whyUnwatched(probed bool, report *collector.Worker) string {
	switch {
	case report == nil && !probed:
		return "it has no probe"
	case report == nil:
		return "its probe is not heard"
	case !report.ChecksSerialization:
		return "its probe is too old to check"
	default:
		return ""
	}
}

package storm

import (
	"context"
	"slices"
	"strconv"

	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/internal/agent"
)

const workerClass = "org.apache.storm.daemon.worker.Worker"

// identify reads a command line from its end, since a topology chooses the options before that.
// After the class come the topology, the supervisor, perhaps its port, the slot, and the worker's id.
func identify(args []string) (collector.Slot, bool) {
	for _, following := range []int{5, 4} {
		if at := len(args) - following - 1; at >= 0 && args[at] == workerClass {
			port, err := strconv.Atoi(args[len(args)-2])
			return collector.Slot{Topology: args[at+1], Port: port}, err == nil
		}
	}
	return collector.Slot{}, false
}

// withoutUntrusted leaves out what was reported by users who cannot be running the topology.
func (spec *topologySpec) withoutUntrusted(
	reports []*collector.Worker,
	workerUsers []string,
) (_ []*collector.Worker, notes []string) {
	return slices.DeleteFunc(reports, func(w *collector.Worker) bool {
		untrusted := w.User != spec.submitter && !agent.Trusts(w.Owner, workerUsers)
		if untrusted && notes == nil {
			notes = []string{agent.UntrustedUserNote(w.User, "engine.storm")}
		}
		return untrusted
	}), notes
}

// socket takes the path from Nimbus, so that the operator sets it once.
func (e *Engine) socket(ctx context.Context) (path, problem string) {
	if e.probeSocket != "" {
		return e.probeSocket, ""
	}
	// Whoever reads the cluster says why Nimbus does not answer.
	settings, err := e.readSettings(ctx)
	if err != nil {
		return "", "Probes are not heard until Nimbus has said where they report."
	}
	return settings.probeSocket, "The probe is not installed in Nimbus's storm.yaml, so all readings are coarse."
}

package storm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/plugins/engine"
)

const (
	hooksKey     = "topology.auto.task.hooks"
	spoutWaitKey = "topology.spout.wait.strategy"
	timedWait    = "weir.storm.TimedWait"
	usualWait    = "org.apache.storm.policy.WaitStrategyProgressive"

	// sourceKey says where workers get the probe's classes: the key of a blob, or inOwnJar. Without
	// it they come from each supervisor's extlib.
	sourceKey = "weir.probe.source"
	inOwnJar  = "topology jar"

	// blobCheckMargin is added to the supervisors' period for fetching changed blobs.
	blobCheckMargin = 15 * time.Second
	// minJarWait lets workers start with a new jar before new settings restart them again. A supervisor
	// cannot kill one that has yet to write its pid, which then keeps the port.
	minJarWait = 45 * time.Second
)

// wrapper is a class of the probe's that takes a setting over, and calls the class that was there.
type wrapper struct{ key, class, usual string }

// wrappers are those that the Java class ProbeClasses puts in at submit.
var wrappers = []wrapper{
	{spoutWaitKey, timedWait, usualWait},
	{"topology.bolt.wait.strategy", timedWait, usualWait},
	{"topology.backpressure.wait.strategy", timedWait, usualWait},
	{"storm.messaging.transport", "weir.storm.TimedTransport", "org.apache.storm.messaging.netty.Context"},
}

func (w wrapper) delegateKey() string { return "weir.delegate." + w.key }

// Attachment says whether a topology has the probe, and whether that can be changed while it runs.
func (e *Engine) Attachment(topology string) engine.Attachment { return e.own.Attachment(topology) }

func (v *view) Attachment(topology string) engine.Attachment {
	t := v.topologies[topology]
	if t == nil {
		return engine.Attachment{Obstacle: "it has not been read from Nimbus yet"}
	}
	a := t.attachment(v.cluster)
	if a.Attached || a.Obstacle != "" || t.hasProbeBlob() {
		return a
	}
	probe, err := openProbeJar(v.engine.probeJar)
	if err != nil {
		return engine.Attachment{Obstacle: err.Error()}
	}
	probe.Close()
	return a
}

// hasProbeBlob reports whether Nimbus gave it Weir's jar at submit, which a detach leaves in place.
func (spec *topologySpec) hasProbeBlob() bool {
	return spec.probeSource != "" && spec.probeSource != inOwnJar
}

func (spec *topologySpec) attachment(cluster clusterSettings) engine.Attachment {
	a := engine.Attachment{Attached: spec.probed}
	switch {
	case cluster.blobACLs:
		a.Obstacle = "with blob ACLs on, a change of settings could bring Nimbus down; submit it again instead"
	case spec.spoutWithOwnWait != "":
		a.Obstacle = fmt.Sprintf(
			"its spout %s has a wait strategy of its own, which no change of settings reaches; submit it again instead",
			spec.spoutWithOwnWait,
		)
	case spec.probed:
	case !cluster.installs:
		// Only then do the sidecars listen for probes.
		a.Obstacle = `Nimbus does not run the probe's installer; run "weir setup storm" on its hosts, and restart it`
	case cluster.otherVersions:
		a.Obstacle = "its workers may run another Storm version's class path, which the probe may not fit; " +
			"submit it again instead"
	}
	return a
}

// spoutWithOwnWait returns a spout whose own wait strategy the probe would not be put into, or taken out of.
func spoutWithOwnWait(definition nimbus.Definition, probed bool) string {
	for _, name := range slices.Sorted(maps.Keys(definition.Spouts)) {
		class := settings(definition.Spouts[name].Settings).text(spoutWaitKey)
		if class != "" && (class == timedWait) == probed {
			return name
		}
	}
	return ""
}

// planAttachment goes by the settings that Nimbus has now.
// Supervisors restart the workers once they have fetched the new ones.
func (v *view) planAttachment(
	ctx context.Context,
	cluster clusterSettings,
	definition nimbus.Definition,
	change engine.Change,
) (nimbus.Rebalance, error) {
	request := nimbus.Rebalance{Wait: change.Drain}
	own, err := v.engine.nimbus.TopologySettings(ctx, change.Topology)
	if err != nil {
		return request, err
	}
	spec := readSpec(definition, own, cluster)
	switch a := spec.attachment(cluster); {
	case len(change.Targets) > 1:
		return request, errors.New("the probe is changed with no other target")
	case a.Attached == (change.Targets[0].To == 1):
		return request, fmt.Errorf("%w: its probe is as asked already", engine.ErrOutdated)
	case a.Obstacle != "":
		return request, errors.New(a.Obstacle)
	case a.Attached:
		request.Settings = withoutProbe(own)
	case spec.hasProbeBlob():
		request.Settings = withProbe(own, cluster.probeSocket)
	default:
		if err := v.engine.addProbeToJar(ctx, change.Topology, change.Confirm); err != nil {
			return request, err
		}
		request.Settings = withProbe(own, cluster.probeSocket)
		request.Settings[sourceKey] = inOwnJar
		// Nimbus stores the settings when the wait ends. By then each supervisor has begun a round of
		// fetching that has the new jar, and it finishes one round before it begins the next.
		request.Wait = max(request.Wait, cluster.blobCheck+blobCheckMargin, minJarWait)
	}
	request.Settings[revisionKey] = max(v.engine.now().UnixMilli(), spec.revision+1)
	v.cache.awaitRevision(change.Topology, spec.revision, request.Wait)
	return request, nil
}

func withProbe(own settings, socket string) map[string]any {
	overrides := map[string]any{hooksKey: append(own.texts(hooksKey), hookClass), "weir.probe.socket": socket}
	for _, w := range wrappers {
		if present := own.text(w.key); present != "" && present != w.class {
			overrides[w.delegateKey()] = present
		}
		overrides[w.key] = w.class
	}
	return overrides
}

func withoutProbe(own settings) map[string]any {
	overrides := map[string]any{
		hooksKey: slices.DeleteFunc(own.texts(hooksKey), func(class string) bool { return class == hookClass }),
	}
	for _, w := range wrappers {
		if own.text(w.key) != w.class {
			continue
		}
		overrides[w.key] = w.usual
		if own.text(w.delegateKey()) != "" {
			overrides[w.key] = own.text(w.delegateKey())
		}
	}
	return overrides
}

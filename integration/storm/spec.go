package storm

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// Storm's own components and streams.
const (
	ackerComponent   = "__acker"
	systemComponent  = "__system"
	ackInitStream    = "__ack_init"
	checkpointStream = "$checkpoint"
	submitterKey     = "topology.submitter.user"
	tickKey          = "topology.tick.tuple.freq.secs"
)

func isControl(stream string) bool {
	return strings.HasPrefix(stream, "__") || stream == checkpointStream || isCoordination(stream)
}

// topologySpec is what stays the same while a topology runs. Of the settings, which
// hold secrets, it keeps only those that can be tuned.
type topologySpec struct {
	components  []instrumentation.Component
	edges       []instrumentation.Edge
	fingerprint string
	// submitter is set by Nimbus, whatever a topology says.
	submitter      string
	messageTimeout time.Duration
	// ticks are the periods of the bolts that take ticks, by name.
	ticks       map[string]time.Duration
	loses       []string
	notes       []string
	stateByTask bool
	probed      bool
	probeSource string
	pinned      bool
	acked       bool
	windowed    bool
	// coordinators are those of Trident's spouts, by spout.
	coordinators     map[string]string
	workerHeapMB     float64
	subscriptions    map[string]engine.Subscription
	tunables         []instrumentation.Tunable
	revision         int64
	spoutWithOwnWait string
	submission       engine.Submission
	elastic          elasticSpec
	resubmit         resubmitSpec
}

func readSpec(definition nimbus.Definition, conf settings, cluster clusterSettings) topologySpec {
	timeout := conf.number("topology.message.timeout.secs")
	spec := topologySpec{
		messageTimeout: time.Duration(cmp.Or(max(timeout, 0), 30)) * time.Second,
		probed:         slices.Contains(conf.texts(hooksKey), hookClass),
		probeSource:    conf.text(sourceKey),
		submitter:      conf.text(submitterKey),
		notes:          conf.texts("weir.notes"),
		coordinators:   readCoordinators(definition),
		subscriptions:  readSubscriptions(definition),
		submission:     readSubmission(definition, conf),
		resubmit:       readResubmitSpec(definition, conf),
	}
	spec.spoutWithOwnWait = spoutWithOwnWait(definition, spec.probed)
	all := allComponents(definition)
	trident := slices.ContainsFunc(slices.Collect(maps.Values(all)), func(c nimbus.Component) bool {
		return containsClass(c, "org.apache.storm.trident.topology.TridentBoltExecutor")
	})

	hash := sha256.New()
	for _, name := range upstreamFirst(definition) {
		c := all[name]
		tasks := tasksOf(c)
		if tasks <= 0 {
			continue
		}
		_, isSpout := definition.Spouts[name]
		component := instrumentation.Component{
			Name:         name,
			Role:         role(name, isSpout || spec.coordinators[name] != ""),
			Tasks:        tasks,
			Unmeasurable: unmeasurable(c, trident),
		}
		if component.Role == instrumentation.Bolt {
			component.Stateful = whyStateful(c)
			if seconds := cmp.Or(settings(c.Settings).number(tickKey), conf.number(tickKey)); seconds > 0 {
				if spec.ticks == nil {
					spec.ticks = map[string]time.Duration{}
				}
				spec.ticks[name] = time.Duration(seconds) * time.Second
			}
		}
		if cluster.resourceAware {
			component.Reserves, component.HeapMB = reservation(name, c.Settings, conf)
			spec.workerHeapMB = workerHeapMB(conf)
		}
		if isSpout {
			component.MaxPending = tasks * max(0,
				cmp.Or(settings(c.Settings).number(pendingKey), conf.number(pendingKey)))
		} else if spec.probed && slices.Contains(conf.texts(spareStartedKey), name) {
			component.Spare = true
			component.Narrowable = !trident && isNarrowable(c)
		}
		var faults []string
		component.Timing, faults = readTiming(c.Settings)
		if len(faults) > 0 {
			spec.notes = append(spec.notes, fmt.Sprintf("The timing of %s is ignored: %s.", name, faults[0]))
		}
		spec.pinned = spec.pinned || component.Timing != nil && component.Timing.Node+component.Timing.Label != ""
		spec.components = append(spec.components, component)
		spec.acked = spec.acked || component.Role == instrumentation.Acker
		spec.windowed = spec.windowed || hasWindows(c)
		spec.noteState(name, c, conf)
		for _, input := range c.Inputs {
			if !isSpout && input.Stream.Component != systemComponent {
				spec.edges = append(spec.edges, instrumentation.Edge{
					From: input.Stream.Component, Stream: input.Stream.Name, To: name,
					Grouping: grouping(input.Grouping), LoadAware: isLoadAware(input.Grouping, conf, cluster.inherited),
				})
			}
		}
		fmt.Fprintf(hash, "%q %v %q %v %d\n", name, c.Inputs, c.Code.Class, c.Code.Shell, len(c.Code.Serialized))
		hash.Write(c.Code.Serialized)
	}
	spec.fingerprint = fmt.Sprintf("%x", hash.Sum(nil)[:8])
	if spec.probed {
		spec.elastic = readElastic(spec.components, conf)
	}
	for _, name := range spec.elastic.keyedStages() {
		spec.submission.Executors[name] = spec.elastic.stages[name].baseTasks
	}
	// Only a probe can tell when a worker has new settings.
	spec.revision = int64(conf.number(revisionKey))
	if spec.probed && !cluster.blobACLs {
		spec.tunables = readTunables(definition, conf, cluster.inherited, spec.windowed)
	}
	if !spec.acked {
		spec.loses = append(spec.loses, "the tuples in flight, as the topology has no ackers")
	}
	return spec
}

func allComponents(definition nimbus.Definition) map[string]nimbus.Component {
	all := map[string]nimbus.Component{}
	maps.Copy(all, definition.Bolts)
	maps.Copy(all, definition.Spouts)
	return all
}

func tasksOf(c nimbus.Component) int { return settings(c.Settings).number("topology.tasks") }

// upstreamFirst orders components as people read a topology: from the spouts
// down, with Storm's own last.
func upstreamFirst(definition nimbus.Definition) []string {
	order := slices.Sorted(maps.Keys(definition.Spouts))
	placed := map[string]bool{}
	var place func(name string)
	place = func(name string) {
		bolt, ok := definition.Bolts[name]
		if !ok || placed[name] {
			return
		}
		placed[name] = true
		for _, input := range bolt.Inputs {
			place(input.Stream.Component)
		}
		order = append(order, name)
	}
	for _, name := range slices.Sorted(maps.Keys(definition.Bolts)) {
		place(name)
	}
	own := slices.DeleteFunc(slices.Clone(order), func(name string) bool { return !isSystemComponent(name) })
	return append(slices.DeleteFunc(order, isSystemComponent), own...)
}

func isSystemComponent(component string) bool {
	return strings.HasPrefix(component, "__") || strings.HasPrefix(component, "$")
}

func role(name string, isSpout bool) instrumentation.Role {
	switch {
	case name == ackerComponent:
		return instrumentation.Acker
	case isSystemComponent(name):
		return instrumentation.System
	case isSpout:
		return instrumentation.Spout
	default:
		return instrumentation.Bolt
	}
}

func grouping(g nimbus.Grouping) instrumentation.Grouping {
	switch g {
	case nimbus.GroupingNone:
		return instrumentation.Shuffle
	case nimbus.GroupingPartialKey, nimbus.GroupingUnknown:
		return instrumentation.Custom
	default:
		return instrumentation.Grouping(g)
	}
}

// isLoadAware follows Storm's GrouperFactory, where "none" picks a task at random. A width leaves the
// grouping in place, and overrides its choice of task while the width is in force.
func isLoadAware(g nimbus.Grouping, own, cluster settings) bool {
	const key = "topology.disable.loadaware.messaging"
	disabled, set := own[key].(bool)
	if !set {
		disabled, _ = cluster[key].(bool)
	}
	return !disabled && (g == nimbus.GroupingShuffle || g == nimbus.GroupingLocalOrShuffle)
}

// isNarrowable leaves out a local shuffle, whose tuples need not be serializable, and windows, whose
// watermarks need input.
func isNarrowable(c nimbus.Component) bool {
	for _, input := range c.Inputs {
		if input.Stream.Component != systemComponent && grouping(input.Grouping) != instrumentation.Shuffle {
			return false
		}
	}
	return !hasWindows(c)
}

func hasWindows(c nimbus.Component) bool {
	for key := range c.Settings {
		if strings.HasPrefix(key, "topology.bolts.window.") {
			return true
		}
	}
	return containsClass(c, "WindowedBoltExecutor")
}

func unmeasurable(c nimbus.Component, trident bool) string {
	switch {
	case trident:
		return "Trident works in coordinated batches, so busy time does not follow load"
	case c.Code.Shell != nil || containsClass(c, "org.apache.storm.task.ShellBolt") ||
		containsClass(c, "org.apache.storm.spout.ShellSpout"):
		return "it works in a subprocess"
	case c.Settings["topology.bolts.window.sliding.interval.duration.ms"] != nil:
		return "its windows are computed on a timer's thread"
	default:
		return ""
	}
}

func (spec *topologySpec) noteState(name string, c nimbus.Component, conf settings) {
	spec.loses = append(spec.loses, kafkaSpoutLoses(name, c)...)
	if containsClass(c, "WindowedBoltExecutor") {
		spec.loses = append(spec.loses, "the open windows of "+name)
	}
	if containsClass(c, "org.apache.storm.topology.StatefulBoltExecutor") {
		spec.stateByTask = true
		const key = "topology.state.provider"
		provider := cmp.Or(settings(c.Settings).text(key), conf.text(key))
		if provider == "" || strings.Contains(provider, "InMemory") {
			spec.loses = append(spec.loses, "the in-memory state of "+name)
		}
	}
}

// containsClass looks for a class in a serialized component: Java spells out the name
// of every class and superclass there.
func containsClass(c nimbus.Component, class string) bool {
	return bytes.Contains(c.Code.Serialized, []byte(class))
}

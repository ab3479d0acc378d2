package storm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/integration/internal/nimbus"
)

const (
	maxTasksKey        = "topology.max.task.parallelism"
	spareComponentsKey = "weir.spare.components"
	spareStartedKey    = "weir.spare.started"
	// ownMaxTasksKey, in a bolt's settings, has the limit on its tasks that a resubmit's own took the place of.
	ownMaxTasksKey = "weir.resubmit.max.task.parallelism"
	// replacesKey has the ID of the deployment whose place a resubmit took. If that was with the
	// original definition, restoredKey says why.
	replacesKey, restoredKey = "weir.resubmit.replaces", "weir.resubmit.restored"
)

// resubmitSpec is what a topology's definition and settings mean for a resubmit.
type resubmitSpec struct {
	// obstacle says in a clause why a resubmit would do harm.
	obstacle      string
	unknownSpouts []string
	bolts         map[string]boltSpec
	origin        origin
}

// origin is set for a topology that a resubmit has made.
type origin struct{ replaces, restoredBecause string }

func readOrigin(conf settings) origin { return origin{conf.text(replacesKey), conf.text(restoredKey)} }

// boltSpec follows the Java classes SpareRules and ElasticSubmission. Those cannot be left to choose: Nimbus stores
// a task count for every component, so in a resubmit each bolt would seem to have its own.
type boltSpec struct {
	// objection says why it gets no spare executors unless it is named.
	objection   string
	hasOwnTasks bool
	spreadable  bool
	// keyed is set if its keys could move, as far as its own definition goes.
	keyed bool
	// maxTasks is zero for no limit.
	maxTasks int
}

func readResubmitSpec(definition nimbus.Definition, conf settings) resubmitSpec {
	spec := resubmitSpec{
		obstacle: cmp.Or(ownerObstacle(conf), componentObstacle(definition)),
		bolts:    map[string]boltSpec{},
		origin:   readOrigin(conf),
	}
	for _, name := range slices.Sorted(maps.Keys(definition.Spouts)) {
		obstacle, known := spoutObstacle(name, definition.Spouts[name])
		spec.obstacle = cmp.Or(spec.obstacle, obstacle)
		if !known && !isSystemComponent(name) {
			spec.unknownSpouts = append(spec.unknownSpouts, name)
		}
	}
	for name := range definition.Bolts {
		if !isSystemComponent(name) {
			spec.bolts[name] = readBoltSpec(name, definition, conf)
		}
	}
	return spec
}

// ownerObstacle is for what only a topology's submitter can give it. Nimbus returns no credentials.
func ownerObstacle(conf settings) string {
	switch {
	case conf.text("topology.submitter.principal") != "":
		return "it belongs to an authenticated user, whose ownership and credentials Weir cannot carry over; " +
			"its owner must submit it again"
	case len(conf.texts("topology.auto-credentials")) > 0:
		return "its credentials (topology.auto-credentials) cannot be read from Nimbus; its owner must submit it again"
	case conf["storm.disable.symlinks"] == true:
		return "with storm.disable.symlinks, Nimbus cannot ship the probe"
	}
	return ""
}

func componentObstacle(definition nimbus.Definition) string {
	all := allComponents(definition)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch c := all[name]; {
		case containsClass(c, "org.apache.storm.topology.StatefulBoltExecutor"):
			return "Storm stores the state of " + name + " by task number, and any new task would orphan it"
		case containsClass(c, "org.apache.storm.trident.topology.TridentBoltExecutor"):
			return "it uses Trident, whose batches and state depend on its tasks"
		case containsClass(c, "weir.rt.") || strings.HasPrefix(c.Code.Class, "weir.rt."):
			return "its real-time components are sized and placed by their timing"
		}
	}
	return ""
}

// firstPollEffects are what a KafkaSpout does with the commits of another deployment, by its first-poll strategy.
var firstPollEffects = []struct{ strategy, effect string }{
	{"EARLIEST", "replay its topics from the start"},
	{"LATEST", "skip the records that it has not read"},
	{"TIMESTAMP", "start again from a fixed time"},
	{"UNCOMMITTED_EARLIEST", ""},
	{"UNCOMMITTED_LATEST", ""},
	{"UNCOMMITTED_TIMESTAMP", ""},
}

// spoutObstacle says why a spout would not go on where it stopped, and whether that is known at all.
func spoutObstacle(name string, spout nimbus.Component) (obstacle string, known bool) {
	if _, isKafka := spout.Settings["config.topics"]; !isKafka || !containsClass(spout, kafkaConfigClass) {
		return "", false
	}
	if settings(spout.Settings).text("config.groupid") == "" {
		return "its spout " + name + " has no consumer group, and so keeps no offsets", true
	}
	for _, first := range firstPollEffects {
		if !containsConstant(spout, first.strategy) {
			continue
		}
		if first.effect != "" {
			const text = "its spout %s would %s, as its first-poll strategy is %s"
			return fmt.Sprintf(text, name, first.effect, first.strategy), true
		}
		known = true
	}
	return "", known
}

func readBoltSpec(name string, definition nimbus.Definition, conf settings) boltSpec {
	c := definition.Bolts[name]
	inputs := slices.DeleteFunc(slices.Clone(c.Inputs), func(in nimbus.Input) bool {
		return isSystemComponent(in.Stream.Component) || isControl(in.Stream.Name)
	})
	isUnshuffled := func(in nimbus.Input) bool {
		return in.Grouping != nimbus.GroupingShuffle && in.Grouping != nimbus.GroupingNone
	}
	isUnkeyed := func(in nimbus.Input) bool { return in.Grouping != nimbus.GroupingFields }
	holds := whyItHoldsTuples(c, conf)
	bolt := boltSpec{
		objection:  cmp.Or(holds, objectionToSpares(c, inputs)),
		spreadable: holds == "" && len(inputs) > 0 && !slices.ContainsFunc(inputs, isUnshuffled),
		keyed:      holds == "" && len(inputs) > 0 && !slices.ContainsFunc(inputs, isUnkeyed),
		// A count that equals the hint cannot be told from the default.
		hasOwnTasks: tasksOf(c) != max(c.Hint, 1) || conf["topology.tasks"] != nil,
		maxTasks:    cmp.Or(settings(c.Settings).number(maxTasksKey), conf.number(maxTasksKey)),
	}
	if own, replaced := settings(c.Settings).amount(ownMaxTasksKey); replaced {
		bolt.maxTasks = cmp.Or(int(own), conf.number(maxTasksKey))
	}
	if bolt.objection == "" && tasksOf(c) <= 1 && isSink(name, definition) {
		bolt.objection = "it is a sink with one executor, which may have to be the only one"
	}
	if slices.Contains(conf.texts(spareComponentsKey), name) {
		bolt.objection = ""
	}
	return bolt
}

func whyItHoldsTuples(c nimbus.Component, conf settings) string {
	switch {
	case hasWindows(c):
		return "its windows would be split"
	case c.Settings[tickKey] != nil || conf[tickKey] != nil:
		return "it takes ticks, and each task would act on every one"
	}
	return ""
}

func objectionToSpares(c nimbus.Component, inputs []nimbus.Input) string {
	if c.Code.Shell != nil || containsClass(c, "org.apache.storm.task.ShellBolt") {
		return "each task would start a process"
	}
	if len(inputs) == 0 {
		return "it has no input, so each task would repeat its output"
	}
	for _, in := range inputs {
		switch in.Grouping {
		case nimbus.GroupingShuffle, nimbus.GroupingLocalOrShuffle, nimbus.GroupingNone, nimbus.GroupingFields:
		default:
			return fmt.Sprintf("it is fed by the grouping %q", in.Grouping)
		}
	}
	return ""
}

func isSink(name string, definition nimbus.Definition) bool {
	for other, bolt := range definition.Bolts {
		reads := slices.ContainsFunc(bolt.Inputs, func(in nimbus.Input) bool { return in.Stream.Component == name })
		if reads && !isSystemComponent(other) {
			return false
		}
	}
	return true
}

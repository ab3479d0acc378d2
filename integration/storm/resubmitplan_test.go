package storm

import (
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
	"github.com/weir-sidecar/weir/plugins/engine"
)

func (c *cluster) plan(options engine.ResubmitOptions) engine.ResubmitPlan {
	c.t.Helper()
	c.look()
	plan, err := c.PlanResubmit(topologyID, options)
	must(c.t, err)
	return plan
}

func spares(bolt string, from, to float64) instrumentation.Target {
	return instrumentation.Target{Knob: instrumentation.Resubmit, Subject: bolt, From: from, To: to}
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %q", part, text)
		}
	}
}

func kafkaSpoutWith(strategy, group string) nimbus.Component {
	spout := component(1, kafkaConfigClass+"t\x00"+string(rune(len(strategy)))+strategy)
	spout.Settings["config.topics"], spout.Settings["config.groupid"] = "words", group
	return spout
}

func TestThePreviewSaysWhatEachBoltGets(t *testing.T) {
	plan := newResubmittable(t, nil).plan(engine.ResubmitOptions{})
	same(t, "plan", plan, engine.ResubmitPlan{
		Targets: []instrumentation.Target{spares("split", 1, 16), spares("", 0, 2)},
		Preview: []string{
			"It gets the probe.",
			"split gets 16 executors in place of 1, and so 15 more instances: " +
				"8 in the base workers, and 4 in each extra one.",
			"count gets no spare executors: it is a sink with one executor, which may have to be the only one.",
			"It can have up to 2 extra workers beside its 2, and starts with none.",
		},
	})
}

func TestOptionsAndTheDefinitionShapeThePlan(t *testing.T) {
	setting := func(key string, value any) func(*nimbustest.Topology) {
		return func(t *nimbustest.Topology) { t.Definition.Bolts["split"].Settings[key] = value }
	}
	for says, c := range map[string]struct {
		options engine.ResubmitOptions
		edit    func(*nimbustest.Topology)
		want    []instrumentation.Target
	}{
		"count gets 6 executors": {
			options: engine.ResubmitOptions{Executors: 6, Include: []string{"count"}, Exclude: []string{"split"}},
			want:    []instrumentation.Target{spares("count", 1, 6)},
		},
		"none were asked for": {
			options: engine.ResubmitOptions{ExtraWorkers: instrumentation.Known(0)},
			want:    []instrumentation.Target{spares("split", 1, 16)},
		},
		"split gets 9 executors in place of 1: ": {
			edit: setting("topology.tasks", 9),
			want: []instrumentation.Target{spares("split", 1, 9), spares("", 0, 2)},
		},
		"none of its stages can be spread": {
			edit: setting(maxTasksKey, 3), want: []instrumentation.Target{spares("split", 1, 3)},
		},
		"it takes ticks":       {edit: setting(tickKey, 5)},
		"windows would be spl": {edit: setting("topology.bolts.window.length.count", 5)},
		`the grouping "all"`: {
			edit: func(t *nimbustest.Topology) { t.Definition.Bolts["split"].Inputs[0].Grouping = nimbus.GroupingAll },
		},
	} {
		cluster := newResubmittable(t, nil)
		if c.edit != nil {
			cluster.change(c.edit)
		}
		plan := cluster.plan(c.options)
		same(t, says, plan.Targets, c.want)
		wantParts(t, strings.Join(plan.Preview, " "), says)
	}
}

func TestOptionsThatMakeNoSenseAreNamed(t *testing.T) {
	c := newResubmittable(t, nil)
	c.look()
	for says, options := range map[string]engine.ResubmitOptions{
		`did you mean "split"`:       {Include: []string{"splat"}},
		`"words" is not one of`:      {Exclude: []string{"words"}},
		"both included and excluded": {Include: []string{"split"}, Exclude: []string{"split"}},
		"from 1 to 4096":             {Executors: 5000},
		"from 0 to 64":               {ExtraWorkers: instrumentation.Known(-1)},
	} {
		if _, err := c.PlanResubmit(topologyID, options); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%+v: got %v, want %q", options, err, says)
		}
	}
}

func TestAResubmitThatCouldDoHarmIsRefused(t *testing.T) {
	spout := func(strategy, group string) func(*nimbustest.State) {
		return func(s *nimbustest.State) {
			s.Topologies[0].Definition.Spouts["words"] = kafkaSpoutWith(strategy, group)
		}
	}
	bolt := func(class string) func(*nimbustest.State) {
		return func(s *nimbustest.State) { s.Topologies[0].Definition.Bolts["count"] = component(1, class) }
	}
	own := func(key string, value any) func(*nimbustest.State) {
		return func(s *nimbustest.State) { s.Topologies[0].Settings[key] = value }
	}
	ofNimbus := func(key string, value any) func(*nimbustest.State) {
		return func(s *nimbustest.State) { s.Settings[key] = value }
	}
	for says, edit := range map[string]func(*nimbustest.State){
		"replay its topics from the start": spout("EARLIEST", "g"),
		"skip the records":                 spout("LATEST", "g"),
		"keeps no offsets":                 spout("UNCOMMITTED_EARLIEST", ""),
		"would orphan it":                  bolt("org.apache.storm.topology.StatefulBoltExecutor"),
		"Trident":                          bolt("org.apache.storm.trident.topology.TridentBoltExecutor"),
		"real-time":                        bolt("weir.rt.RealtimeBolt"),
		"an authenticated user":            own("topology.submitter.principal", "ann"),
		"topology.auto-credentials":        own("topology.auto-credentials", []string{"AutoTGT"}),
		"blob ACLs":                        ofNimbus("storm.blobstore.acl.validation.enabled", true),
		"resource-aware":                   ofNimbus("storm.scheduler", "ResourceAwareScheduler"),
		"weir setup storm":                 ofNimbus("nimbus.topology.validator", "own"),
		"storm.disable.symlinks":           ofNimbus("storm.disable.symlinks", true),
		"nimbus.slots.perTopology is 1":    ofNimbus("nimbus.slots.perTopology", 1),
		"room for 18 executors":            ofNimbus("nimbus.executors.perTopology", 17),
	} {
		c := newResubmittable(t, nil)
		c.server.Update(edit)
		wantParts(t, c.plan(engine.ResubmitOptions{}).Obstacle, says)
		c.wantRefused(says, spares("split", 1, 16))
		c.wantUntouched()
	}

	c := newResubmittable(t, nil)
	c.authenticates = true
	wantParts(t, c.plan(engine.ResubmitOptions{}).Obstacle, "Weir's identity its owner")
}

func TestOnlyAKafkaSpoutIsKnownToGoOnWhereItStopped(t *testing.T) {
	c := newResubmittable(t, nil)
	same(t, "with a KafkaSpout", c.plan(engine.ResubmitOptions{}).UnknownSpouts, nil)
	c = newResubmittable(t, nil)
	c.change(func(t *nimbustest.Topology) { t.Definition.Spouts["words"] = component(1, "Words") })
	same(t, "with another", c.plan(engine.ResubmitOptions{}).UnknownSpouts, []string{"words"})
}

func TestAdviceAndTheDoctorSayWhatAResubmitWouldGain(t *testing.T) {
	const gain = `"weir enable" would submit it again with the probe, 16 executors of split in place of 1, ` +
		"up to 2 extra workers."
	remedy := func(c *resubmittable) string {
		checks := c.Examine(t.Context())
		return checks[len(checks)-1].Remedy
	}
	c := newResubmittable(t, nil)
	wantParts(t, strings.Join(c.look().Notes, " "), gain)
	wantParts(t, remedy(c), gain)

	c = newResubmittable(t, nil)
	c.server.Update(func(s *nimbustest.State) { s.Settings = nil })
	wantParts(t, strings.Join(c.look().Notes, " "), `After "weir setup storm --scheduler", `+gain)

	c = newResubmittable(t, nil)
	c.change(func(t *nimbustest.Topology) { t.Definition.Spouts["words"] = kafkaSpoutWith("LATEST", "g") })
	wantParts(t, remedy(c), `"weir enable" cannot do that`, "LATEST")
	if notes := strings.Join(c.look().Notes, " "); strings.Contains(notes, "weir enable") {
		t.Errorf("a resubmit that would be refused is advised: %s", notes)
	}
}

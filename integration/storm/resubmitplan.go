package storm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/plugins/engine"
)

const (
	// The installer in Nimbus refuses a submit that asks for more than these.
	maxSpareExecutors, maxExtraWorkers = 4096, 64

	usualExtraWorkers = 2
	// usualExecutorsPerWorker is the least that each worker gets of a stage by default, as in the installer.
	usualExecutorsPerWorker = 4
)

// resubmitPlanner works out what a resubmit would give one topology.
type resubmitPlanner struct {
	*topologySpec
	cluster clusterSettings
	// sizes are those with which it runs now, and which it keeps.
	sizes engine.Submission
	// stateless are the bolts that its entry lists so.
	stateless []string
}

func sizesOf(info nimbus.Info) engine.Submission {
	sizes := engine.Submission{Executors: map[string]int{}, Workers: len(assignmentsOf(info))}
	for _, e := range info.Executors {
		sizes.Executors[e.Component]++
	}
	return sizes
}

func (p resubmitPlanner) plan(options engine.ResubmitOptions) (plan engine.ResubmitPlan, _ error) {
	if err := p.checkOptions(options); err != nil {
		return plan, err
	}
	if p.elastic.maxWorkers > 0 {
		plan.Preview = []string{"It has spare executors and extra workers already."}
		return plan, nil
	}
	if p.sizes.Workers == 0 {
		plan.Obstacle = "the scheduler has not placed it"
		return plan, nil
	}
	if !p.probed {
		plan.Preview = append(plan.Preview, "It gets the probe.")
	}
	extra, whyNone := p.extraWorkers(options)
	spreads := false
	for _, c := range p.bolts() {
		present, wanted := p.sizes.Executors[c.Name], p.executorsFor(c, options, extra)
		if why := p.objection(c, options); why != "" || wanted <= present {
			why = cmp.Or(why, "it has as many as it would get")
			plan.Preview = append(plan.Preview, fmt.Sprintf("%s gets no spare executors: %s.", c.Name, why))
			continue
		}
		plan.Targets = append(plan.Targets, instrumentation.Target{
			Knob: instrumentation.Resubmit, Subject: c.Name, From: float64(present), To: float64(wanted),
		})
		each := p.perExtraWorker(c, wanted, extra)
		spreads = spreads || each > 0
		text := describeSpares(c, present, wanted, each, extra)
		if extra > 0 && wanted > c.Tasks && p.resubmit.bolts[c.Name].keyed && slices.Contains(p.stateless, c.Name) {
			spreads = true
			text += " As it is listed under stateless, its keys can move to more in the extra workers."
		}
		plan.Preview = append(plan.Preview, text)
	}
	if spreads {
		plan.Targets = append(plan.Targets, instrumentation.Target{Knob: instrumentation.Resubmit, To: float64(extra)})
		const text = "It can have up to %d extra workers beside its %d, and starts with none."
		plan.Preview = append(plan.Preview, fmt.Sprintf(text, extra, p.sizes.Workers))
	} else {
		whyNone = cmp.Or(whyNone, "none of its stages can be spread")
		plan.Preview = append(plan.Preview, "It gets no extra workers: "+whyNone+".")
	}
	plan.Obstacle, plan.UnknownSpouts = p.obstacle(plan.Targets), p.resubmit.unknownSpouts
	return plan, nil
}

func (p resubmitPlanner) bolts() []instrumentation.Component {
	return slices.DeleteFunc(slices.Clone(p.components), func(c instrumentation.Component) bool {
		return c.Role != instrumentation.Bolt
	})
}

func (p resubmitPlanner) checkOptions(options engine.ResubmitOptions) error {
	if n := options.Executors; n < 0 || n > maxSpareExecutors {
		return fmt.Errorf("%d is not a number of executors from 1 to %d", n, maxSpareExecutors)
	}
	if n := options.ExtraWorkers.Or(0); n < 0 || n > maxExtraWorkers {
		return fmt.Errorf("%d is not a number of extra workers from 0 to %d", n, maxExtraWorkers)
	}
	for _, name := range slices.Concat(options.Include, options.Exclude) {
		if err := strictyaml.OneOf(name, slices.Sorted(maps.Keys(p.resubmit.bolts))); err != nil {
			return fmt.Errorf("it has no such bolt: %w", err)
		}
		if slices.Contains(options.Include, name) && slices.Contains(options.Exclude, name) {
			return fmt.Errorf("%s is both included and excluded", name)
		}
	}
	return nil
}

func (p resubmitPlanner) extraWorkers(options engine.ResubmitOptions) (count int, whyNone string) {
	switch count = options.ExtraWorkers.Or(usualExtraWorkers); {
	case count == 0:
		return 0, "none were asked for"
	case !p.cluster.pins:
		return 0, `Nimbus does not use Weir's scheduler, which "weir setup storm --scheduler" installs`
	}
	return count, ""
}

func (p resubmitPlanner) objection(c instrumentation.Component, options engine.ResubmitOptions) string {
	switch bolt := p.resubmit.bolts[c.Name]; {
	case slices.Contains(options.Exclude, c.Name):
		return "it is excluded"
	case slices.Contains(options.Include, c.Name):
		return ""
	default:
		return bolt.objection
	}
}

// executorsFor keeps the task count of a bolt that has its own, and gives it an executor for each.
func (p resubmitPlanner) executorsFor(c instrumentation.Component, options engine.ResubmitOptions, extra int) int {
	bolt := p.resubmit.bolts[c.Name]
	if bolt.hasOwnTasks && !slices.Contains(options.Include, c.Name) {
		return min(c.Tasks, maxSpareExecutors)
	}
	base := p.sizes.Workers
	each := max(usualExecutorsPerWorker, (p.sizes.Executors[c.Name]+base-1)/base)
	// Without extra workers, it gets room to double in the workers that it has.
	wanted := cmp.Or(options.Executors, each*(base+cmp.Or(extra, base)))
	return min(max(wanted, c.Tasks), cmp.Or(bolt.maxTasks, maxSpareExecutors), maxSpareExecutors)
}

// perExtraWorker divides a stage as the installer will. It returns 0 for one that stays in the base workers.
func (p resubmitPlanner) perExtraWorker(c instrumentation.Component, executors, extra int) int {
	if extra == 0 || !p.resubmit.bolts[c.Name].spreadable {
		return 0
	}
	return min(executors/(p.sizes.Workers+extra), (executors-p.sizes.Executors[c.Name])/extra)
}

func describeSpares(c instrumentation.Component, present, wanted, perExtraWorker, extra int) string {
	text := fmt.Sprintf("%s gets %d executors in place of %d", c.Name, wanted, present)
	if wanted > c.Tasks {
		text += fmt.Sprintf(", and so %d more instances", wanted-c.Tasks)
	}
	if perExtraWorker > 0 {
		const division = ": %d in the base workers, and %d in each extra one"
		text += fmt.Sprintf(division, wanted-extra*perExtraWorker, perExtraWorker)
	}
	return text + "."
}

// obstacle says in a clause why a resubmit with these targets could do harm, or would not work.
func (p resubmitPlanner) obstacle(targets []instrumentation.Target) string {
	switch cluster := p.cluster; {
	case p.resubmit.obstacle != "":
		return p.resubmit.obstacle
	case cluster.authenticated:
		return "Nimbus would make Weir's identity its owner; its owner must submit it again"
	case cluster.blobACLs:
		return "with blob ACLs on, its blobs belong to its submitter, who must submit it again"
	case cluster.resourceAware:
		return "the resource-aware scheduler allows no spare executors, and may give its place to another topology"
	case !cluster.installs || !cluster.ships:
		return `Nimbus does not ship the probe; run "weir setup storm --scheduler" on its hosts, and restart it`
	case cluster.noSymlinks:
		return "with storm.disable.symlinks, Nimbus cannot ship the probe"
	case cluster.otherVersions:
		return "its workers may run another Storm version's class path, which the probe may not fit"
	}
	return p.exceededQuota(targets)
}

// exceededQuota counts as the installer does, which takes each bolt that gets spares to be as large as the largest.
// Nimbus checks these limits at submit only, so a rebalance may have taken the original past them.
func (p resubmitPlanner) exceededQuota(targets []instrumentation.Target) string {
	raised, _ := readResubmitTargets(targets)
	total := len(raised) * mostOf(raised)
	for name, executors := range p.sizes.Executors {
		if raised[name] == 0 && !strings.HasPrefix(name, "__") {
			total += executors
		}
	}
	switch quota := p.cluster.quota; {
	case quota.workers > 0 && p.sizes.Workers > quota.workers:
		return fmt.Sprintf("it has %d workers, and nimbus.slots.perTopology is %d", p.sizes.Workers, quota.workers)
	case quota.executors > 0 && total > quota.executors:
		const text = "it needs room for %d executors, and nimbus.executors.perTopology is %d; ask for fewer"
		return fmt.Sprintf(text, total, quota.executors)
	}
	return ""
}

func readResubmitTargets(targets []instrumentation.Target) (executors map[string]int, extraWorkers int) {
	executors = map[string]int{}
	for _, t := range targets {
		if t.Subject == "" {
			extraWorkers = int(t.To)
		} else {
			executors[t.Subject] = int(t.To)
		}
	}
	return executors, extraWorkers
}

func mostOf(executors map[string]int) (most int) {
	for _, n := range executors {
		most = max(most, n)
	}
	return most
}

// gain says in a sentence what "weir enable" would do by default, or else why it would refuse. Both are empty if there
// is nothing to gain. On a cluster without Weir, it goes by what set-up would install.
func (p resubmitPlanner) gain() (sentence, obstacle string) {
	opening := `"weir enable" would`
	if !p.cluster.installs {
		p.cluster.installs, p.cluster.ships, p.cluster.pins = true, true, true
		opening = `After "weir setup storm --scheduler", ` + opening
	}
	plan, _ := p.plan(engine.ResubmitOptions{}) // the defaults are valid
	if len(plan.Targets) == 0 || plan.Obstacle != "" {
		return "", plan.Obstacle
	}
	var gains []string
	for _, t := range plan.Targets {
		if t.Subject == "" {
			gains = append(gains, fmt.Sprintf("up to %v extra workers", t.To))
		} else {
			gains = append(gains, fmt.Sprintf("%v executors of %s in place of %v", t.To, t.Subject, t.From))
		}
	}
	if !p.probed {
		gains = slices.Insert(gains, 0, "the probe")
	}
	return opening + " submit it again with " + strings.Join(gains, ", ") + ".", ""
}

// hasFullBolt reports whether a bolt that could get spare executors has one for each task, and so cannot grow.
func (p resubmitPlanner) hasFullBolt() bool {
	return slices.ContainsFunc(p.components, func(c instrumentation.Component) bool {
		bolt, isBolt := p.resubmit.bolts[c.Name]
		return isBolt && bolt.objection == "" && !c.Spare && c.Tasks == p.sizes.Executors[c.Name]
	})
}

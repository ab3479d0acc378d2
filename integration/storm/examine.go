package storm

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/zookeeper"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// The minor versions of Storm 2 between which Weir has been run.
const oldestTried, newestTried = 4, 8

// Examine checks Nimbus and its versions, what the probe needs of this host, and each topology's probe and spare tasks.
func (e *Engine) Examine(ctx context.Context) []engine.Check {
	v := e.newView(e.agent.Collector.All())
	snapshot, err := v.Observe(ctx)
	var cluster nimbus.Cluster
	if err == nil {
		cluster, err = e.nimbus.Cluster(ctx)
	}
	if err != nil {
		return []engine.Check{
			{
				Name:   "nimbus",
				Grade:  engine.Failed,
				Text:   err.Error(),
				Remedy: "Check that Nimbus runs Storm 2, and the address and credentials that are given for it.",
			},
		}
	}
	checks := []engine.Check{
		{
			Name:  "nimbus",
			Grade: engine.Passed,
			Text:  fmt.Sprintf("Nimbus answers. Topologies: %d.", len(snapshot.Topologies)),
		},
		examineVersions(cluster.Nimbuses),
		examineSupervisors(cluster.Supervisors, v.cluster.blacklistFor),
		examineInstaller(v.cluster),
	}
	if v.cluster.pins {
		checks = append(checks, e.examineScheduler(ctx, v.cluster))
	}
	checks = append(checks, e.agent.Examine(ctx)...)
	for _, t := range snapshot.Topologies {
		if t.Phase == instrumentation.Unreadable {
			checks = append(checks, engine.Check{
				Name:     "nimbus",
				Topology: t.Name,
				Grade:    engine.Failed,
				Text:     strings.Join(t.Notes, " "),
				Remedy: "Let Weir's identity call getTopologyInfo, getTopology and getTopologyConf. " +
					"For a slow Nimbus, raise engine.storm.timeout.",
			})
			continue
		}
		if a := v.Attachment(t.ID); a.Attached || v.cluster.installs {
			checks = append(checks, examineProbe(t.Name, a, v.topologies[t.ID]))
		}
		planner := v.topologies[t.ID].planner(v.cluster)
		checks = append(checks, examineSpareTasks(t, planner))
	}
	return checks
}

func examineVersions(all []nimbus.Nimbus) engine.Check {
	var versions []string
	for _, n := range all {
		versions = append(versions, n.Version)
	}
	slices.Sort(versions)
	versions = slices.Compact(versions)
	check := engine.Check{
		Name:  "version",
		Grade: engine.Warning,
		Text:  fmt.Sprintf("Nimbus runs Storm %s.", strings.Join(versions, " and ")),
	}
	var minor int
	switch _, err := fmt.Sscanf(strings.Join(versions, " "), "2.%d", &minor); {
	case len(versions) > 1:
		check.Remedy = "Finish the upgrade, so that a change of leader changes no version."
	case err != nil || minor < oldestTried || minor > newestTried:
		check.Text += fmt.Sprintf(" Weir has been run on 2.%d to 2.%d only.", oldestTried, newestTried)
		check.Remedy = "Use one of those, or try the probe and mode apply on a test cluster first."
	default:
		check.Grade = engine.Passed
	}
	return check
}

func examineSupervisors(all []nimbus.Supervisor, blacklistFor time.Duration) engine.Check {
	var free, barred int
	blacklisted := blacklistedHosts(all)
	for _, s := range all {
		if blacklisted[s.Host] {
			barred += s.Slots - s.UsedSlots
		} else {
			free += s.Slots - s.UsedSlots
		}
	}
	check := engine.Check{
		Name:  "supervisors",
		Grade: engine.Passed,
		Text:  fmt.Sprintf("Supervisors: %d. Free slots: %d.", len(all), free),
	}
	switch {
	case len(all) == 0:
		check.Grade = engine.Failed
		check.Remedy = "Start a supervisor, with the same ZooKeeper as Nimbus."
	case len(blacklisted) > 0:
		hosts := strings.Join(slices.Sorted(maps.Keys(blacklisted)), ", ")
		check.Grade = engine.Warning
		check.Text += fmt.Sprintf(" Storm has blacklisted %s, as it does when a supervisor has been away. "+
			"Slots that this keeps unused: %d.", hosts, barred)
		check.Remedy = fmt.Sprintf("A blacklisting lasts %s from its start (%s), and is renewed if the supervisor "+
			"was away lately. Storm ends it early for a topology that lacks slots, but Weir does not count on that. "+
			"Wait, or restart Nimbus, which forgets its blacklist.", blacklistFor, blacklistKey)
	case free <= 0:
		check.Grade = engine.Warning
		check.Remedy = "No topology can get another worker. Add a supervisor, or ports to supervisor.slots.ports."
	}
	return check
}

func examineInstaller(cluster clusterSettings) engine.Check {
	check := engine.Check{
		Name: "probe", Grade: engine.Warning,
		Remedy: `Run "weir setup storm --home DIR" on each Nimbus host, and restart Nimbus.`,
	}
	switch {
	case !cluster.installs:
		check.Text = "The probe is not installed in Nimbus, so new topologies get only coarse readings."
	case !cluster.ships:
		check.Text = "Nimbus has an older jar of Weir's. Its new topologies crash on a supervisor that lacks the jar."
	case cluster.noSymlinks:
		check.Text = "With storm.disable.symlinks, Nimbus cannot ship the probe, so new topologies get coarse readings."
		check.Remedy = `Use "weir attach" after each submit, which needs no symlinks.`
	default:
		check.Grade = engine.Passed
		check.Text = "Nimbus gives each new topology the probe."
		check.Remedy = ""
	}
	return check
}

func (e *Engine) examineScheduler(ctx context.Context, cluster clusterSettings) engine.Check {
	ctx, cancel := context.WithTimeout(ctx, placementTimeout)
	defer cancel()
	options := e.placementOptions(cluster)
	// Anyone may read it, and a check must not make a password.
	options.OwnPasswordFile = ""
	client := zookeeper.New(options)
	defer client.Close()
	if _, err := client.Read(ctx, cluster.placementPath); err != nil {
		return engine.Check{
			Name:  "scheduler",
			Grade: engine.Warning,
			Text:  fmt.Sprintf("Weir's scheduler could not be told of placements: %v.", err),
			Remedy: "Let this host reach Storm's ZooKeeper, " +
				"or give its address and Weir's identity under cluster.zookeeper.",
		}
	}
	return engine.Check{
		Name:  "scheduler",
		Grade: engine.Passed,
		Text:  "Nimbus runs Weir's scheduler, and the ZooKeeper that it reads answers.",
	}
}

func examineProbe(name string, a engine.Attachment, t *topology) engine.Check {
	check := engine.Check{
		Name:     "probe",
		Topology: name,
		Grade:    engine.Warning,
		Text:     "It has no probe, so its readings are coarse.",
	}
	switch {
	case a.Attached && t.probeSource == "":
		check.Text = "It loads the probe from each supervisor's extlib, and its workers crash where the jar is missing."
		check.Remedy = `Submit it again, or use "weir detach" and then "weir attach". It then brings the probe along.`
	case a.Attached:
		check.Grade, check.Text = engine.Passed, "It has the probe."
	case a.Obstacle != "":
		check.Remedy = "The probe cannot be attached: " + a.Obstacle + "."
	default:
		check.Remedy = `Use "weir attach", which restarts its workers, or submit it again.`
	}
	return check
}

// examineSpareTasks passes a topology in which any bolt can grow, since some are left without on purpose.
func examineSpareTasks(t instrumentation.Topology, planner resubmitPlanner) engine.Check {
	var roomy, full []string
	for _, c := range t.Components {
		if c.Role == instrumentation.Bolt && c.Tasks > len(c.Executors) {
			roomy = append(roomy, fmt.Sprintf("%s to %d", c.Name, c.Tasks))
		} else if c.Role == instrumentation.Bolt {
			full = append(full, c.Name)
		}
	}
	check := engine.Check{Name: "spare_tasks", Topology: t.Name, Grade: engine.Passed, Text: "It has no bolts."}
	switch {
	case len(roomy) > 0 && len(full) > 0:
		check.Text = fmt.Sprintf("These can grow: %s. These cannot: %s.",
			strings.Join(roomy, ", "), strings.Join(full, ", "))
	case len(roomy) > 0:
		check.Text = fmt.Sprintf("All bolts can grow: %s.", strings.Join(roomy, ", "))
	case len(full) > 0:
		check.Grade = engine.Warning
		check.Text = "No bolt can grow, as each has an executor for every task."
		check.Remedy = "With the probe installed, submit it again with -c weir.spare.tasks=24. " +
			"Each task is another instance of a bolt."
		if t.StateByTask {
			check.Remedy = "Leave its task counts as they are, " +
				"unless its state can be rebuilt: Storm stores that by task number."
		}
	}
	switch gain, obstacle := planner.gain(); {
	case gain != "" && check.Grade == engine.Warning:
		check.Remedy = gain + " It shows a preview first."
	case gain != "":
		check.Text += " " + gain
	case obstacle != "" && check.Grade == engine.Warning:
		check.Remedy += ` "weir enable" cannot do that: ` + obstacle + "."
	}
	return check
}

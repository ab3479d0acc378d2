package heron

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/heron/internal/service"
)

const (
	hookClass = "weir.heron.ProbeHook"
	// usualPending is Heron's default for topology.max.spout.pending.
	usualPending = 100
	// maxInstances bounds the work that a submitter's setting can cause.
	maxInstances = 100_000
)

// layout is all that is kept of a topology's plans, whose settings may hold secrets.
type layout struct {
	service.Address
	id, status, submitter string
	stages                []stage
	edges                 []instrumentation.Edge
	containers            []container
	packing               service.Packing
	// submittedContainers is zero if the Tracker does not show it. declaredRAM and declaredCPU
	// are for one instance, by the names of the stages that have their own.
	submittedContainers      int
	declaredRAM, declaredCPU map[string]float64
	// scheduler is empty unless it runs as a service.
	scheduler           string
	looksLikeKubernetes bool
	// isLocal is set if its containers are only processes of one machine, with no limits of their own.
	isLocal bool

	acked, stateful, hooked bool
	windowed                []string
	drain                   time.Duration
}

type stage struct {
	name string
	role instrumentation.Role
	service.Stage
	instances []instance
	// pending is each instance's limit on tuples in flight, or zero.
	pending int
	// submitted is its instances at submit. An update changes the packing plan, and none of the settings.
	submitted int
	ticks     bool
}

type instance struct {
	id              string
	task, container int
}

type container struct {
	number int
	host   string
	// start differs each time that its stream manager is started, or it has other instances.
	start string
}

func workerID(container int) string { return "container_" + strconv.Itoa(container) }

func nodeID(topology string, container int) string { return topology + "/" + workerID(container) }

var instanceID = regexp.MustCompile(`(?s)^container_(\d{1,6})_.*_(\d{1,9})$`)

func parseInstance(id string) (instance, error) {
	parts := instanceID.FindStringSubmatch(id)
	if parts == nil {
		return instance{}, fmt.Errorf("its physical plan has the instance %.100q, which names no container and task",
			id)
	}
	container, _ := strconv.Atoi(parts[1])
	task, _ := strconv.Atoi(parts[2])
	return instance{id, task, container}, nil
}

func readLayout(a service.Address, info service.Info) (*layout, error) {
	config := info.Physical.Config
	mode := config["topology.reliability.mode"]
	seconds := wholeNumber(config["topology.update.deactivate.wait.secs"])
	l := &layout{
		// The newer Tracker often leaves its own field for the ID empty.
		Address:   a,
		id:        cmp.Or(info.Packing.ID, info.ID),
		status:    info.State.Status,
		submitter: info.State.Submitter,
		packing:   info.Packing,
		acked: mode == "ATLEAST_ONCE" ||
			mode == "" && config["topology.acking"] == "true",
		stateful:            mode == "EFFECTIVELY_ONCE",
		hooked:              strings.Contains(string(config["topology.auto.task.hooks"]), hookClass),
		drain:               time.Duration(seconds) * time.Second,
		looksLikeKubernetes: strings.Contains(strings.ToLower(info.Scheduler.Page+a.Cluster), "kubernetes"),
	}
	l.submittedContainers = wholeNumber(config["topology.stmgrs"])
	l.declaredRAM = readAmounts(config[ramKey])
	l.declaredCPU = readAmounts(config[cpuKey])
	if service.IsEndpoint(info.Scheduler.Endpoint) {
		l.scheduler = info.Scheduler.Endpoint
	}
	err := errors.Join(
		l.addStages(instrumentation.Spout, info.Logical.Spouts, info.Physical.Spouts, info.Physical),
		l.addStages(instrumentation.Bolt, info.Logical.Bolts, info.Physical.Bolts, info.Physical),
		l.addContainers(info.Physical),
	)
	l.isLocal = info.Scheduler.Page == "" &&
		!slices.ContainsFunc(l.containers, func(c container) bool { return c.host != l.containers[0].host })
	return l, err
}

func (l *layout) addStages(
	role instrumentation.Role,
	stages map[string]service.Stage,
	instances map[string][]string,
	plan service.Physical,
) error {
	const pendingKey = "topology.max.spout.pending"
	for _, name := range slices.Sorted(maps.Keys(stages)) {
		s := stage{name: name, role: role, Stage: stages[name]}
		own := plan.Components[name].Config
		for _, id := range instances[name] {
			i, err := parseInstance(id)
			if err != nil {
				return err
			}
			s.instances = append(s.instances, i)
		}
		slices.SortFunc(s.instances, func(a, b instance) int { return a.task - b.task })
		s.submitted = min(cmp.Or(wholeNumber(own["topology.component.parallelism"]), len(s.instances)), maxInstances)
		s.ticks = takesTicks(own) || takesTicks(plan.Config)
		if role == instrumentation.Spout && l.acked {
			s.pending = cmp.Or(wholeNumber(cmp.Or(own[pendingKey], plan.Config[pendingKey])), usualPending)
		}
		if slices.ContainsFunc(slices.Collect(maps.Keys(own)), func(key string) bool {
			return strings.HasPrefix(key, "topology.bolts.window.")
		}) {
			l.windowed = append(l.windowed, name)
		}
		for _, input := range s.Inputs {
			l.edges = append(l.edges, instrumentation.Edge{
				From:     input.Component,
				Stream:   input.Name,
				To:       name,
				Grouping: groupingOf(input.Grouping),
			})
		}
		l.stages = append(l.stages, s)
	}
	return nil
}

// wholeNumber returns zero for a setting that is unset, negative or no number.
func wholeNumber(setting service.Setting) int {
	n, _ := strconv.ParseInt(string(setting), 10, 32)
	return max(int(n), 0)
}

func groupingOf(name string) instrumentation.Grouping {
	return cmp.Or(map[string]instrumentation.Grouping{
		"SHUFFLE": instrumentation.Shuffle,
		"NONE":    instrumentation.Shuffle,
		"FIELDS":  instrumentation.Fields,
		"ALL":     instrumentation.All,
		"LOWEST":  instrumentation.Global,
		"DIRECT":  instrumentation.Direct,
	}[name], instrumentation.Custom)
}

func (l *layout) addContainers(plan service.Physical) error {
	for id, manager := range plan.StreamManagers {
		number, err := strconv.Atoi(strings.TrimPrefix(id, managerPrefix))
		if err != nil {
			return fmt.Errorf("its physical plan has the stream manager %.100q, which names no container", id)
		}
		l.containers = append(l.containers, container{
			number,
			manager.Host,
			fmt.Sprint(manager.Host, manager.Port, manager.PID, slices.Sorted(slices.Values(manager.Instances))),
		})
		l.looksLikeKubernetes = l.looksLikeKubernetes || strings.Contains(manager.Host, ".svc.")
	}
	slices.SortFunc(l.containers, func(a, b container) int { return a.number - b.number })
	return nil
}

func (l *layout) stage(name string) *stage {
	if i := slices.IndexFunc(l.stages, func(s stage) bool { return s.name == name }); i >= 0 {
		return &l.stages[i]
	}
	return nil
}

// phase is Restarting from when a new packing plan is stored until the instances have followed it.
func (l *layout) phase() instrumentation.Phase {
	planned := map[instance]string{}
	for _, c := range l.packing.Containers {
		for _, i := range c.Instances {
			planned[instance{task: i.Task, container: c.ID}] = i.Component
		}
	}
	running, follows := 0, true
	for _, s := range l.stages {
		for _, i := range s.instances {
			running++
			follows = follows && planned[instance{task: i.task, container: i.container}] == s.name
		}
	}
	switch {
	case running == 0 || len(planned) > 0 && (!follows || running != len(planned)):
		return instrumentation.Restarting
	case l.status == "Paused":
		return instrumentation.Inactive
	case l.status == "Running":
		return instrumentation.Running
	}
	return instrumentation.Restarting
}

// fingerprint covers the graph. The Tracker shows nothing of the code.
func (l *layout) fingerprint() string {
	digest := sha256.New()
	for _, s := range l.stages {
		byName := func(a, b service.Stream) int {
			return cmp.Or(cmp.Compare(a.Component, b.Component), cmp.Compare(a.Name, b.Name))
		}
		fmt.Fprintf(digest, "%q%q%q", s.name, slices.SortedFunc(slices.Values(s.Inputs), byName),
			slices.SortedFunc(slices.Values(s.Outputs), byName))
	}
	return fmt.Sprintf("%.8x", digest.Sum(nil))
}

func (l *layout) loses() (list []string) {
	if l.stateful {
		return nil
	} else if !l.acked {
		list = append(list, "the tuples in flight, as the topology is not acked")
	}
	for _, name := range l.windowed {
		list = append(list, "the open windows of "+name)
	}
	return list
}

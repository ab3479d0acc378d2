package heron

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-sidecar/weir/integration/heron/internal/service"
)

const (
	ramKey = "topology.component.rammap"
	cpuKey = "topology.component.cpumap"
	// rounding is allowed for, so that an exact fit passes.
	rounding = 1e-6
)

// load is what the instances in one container need, without its padding. RAM is in bytes.
type load struct {
	instances int
	ram, cpu  float64
}

func (a load) plus(b load) load {
	return load{a.instances + b.instances, a.ram + b.ram, a.cpu + b.cpu}
}

func (a load) max(b load) load {
	return load{max(a.instances, b.instances), max(a.ram, b.ram), max(a.cpu, b.cpu)}
}

// readAmounts reads a setting such as "split:1024,count:2048". Heron refuses a malformed one at submit.
func readAmounts(setting service.Setting) map[string]float64 {
	amounts := map[string]float64{}
	for pair := range strings.SplitSeq(string(setting), ",") {
		name, number, _ := strings.Cut(pair, ":")
		if amount, err := strconv.ParseFloat(strings.TrimSpace(number), 64); err == nil {
			amounts[name] = amount
		}
	}
	return amounts
}

// instanceSizes returns what one instance of each stage needs of a resource. Heron shares what is left of
// a container among those that declare nothing, so they count as the least that any of them has now.
func (l *layout) instanceSizes(
	key string, declared map[string]float64, planned func(service.Resources) float64,
) (map[string]float64, error) {
	var shares []float64
	for _, c := range l.packing.Containers {
		for _, i := range c.Instances {
			if _, found := declared[i.Component]; !found {
				shares = append(shares, planned(i.Resources))
			}
		}
	}
	sizes := map[string]float64{}
	for _, s := range l.stages {
		size, found := declared[s.name]
		switch {
		case found:
			sizes[s.name] = size
		case len(shares) > 0:
			sizes[s.name] = slices.Min(shares)
		case len(declared) > 0:
			return nil, fmt.Errorf(
				"what an instance of %.100s needs is unknown, as the Tracker shows no packing plan; "+
					"submit the topology with every component in %s",
				s.name,
				key,
			)
		}
	}
	return sizes, nil
}

// instanceLoads returns the load of one instance of each stage.
func (l *layout) instanceLoads() (map[string]load, error) {
	ram, err := l.instanceSizes(ramKey, l.declaredRAM, func(r service.Resources) float64 { return float64(r.RAM) })
	if err != nil {
		return nil, err
	}
	cpu, err := l.instanceSizes(cpuKey, l.declaredCPU, func(r service.Resources) float64 { return r.CPU })
	if err != nil {
		return nil, err
	}
	loads := map[string]load{}
	for _, s := range l.stages {
		loads[s.name] = load{1, ram[s.name], cpu[s.name]}
	}
	return loads, nil
}

// roundRobin returns the largest load of any container once Heron's default packing has dealt out the
// instances, those with the most declared RAM first. Heron orders equals by their hashes, so the order
// here is the one that gathers the most CPU.
func (l *layout) roundRobin(each map[string]load, containers int, count func(*stage) int) (largest load) {
	order := slices.Clone(l.stages)
	slices.SortStableFunc(order, func(a, b stage) int {
		return cmp.Or(
			cmp.Compare(l.declaredRAM[b.name], l.declaredRAM[a.name]), cmp.Compare(each[b.name].cpu, each[a.name].cpu))
	})
	loads, turn := map[int]load{}, 0
	for _, s := range order {
		for range count(&s) {
			loads[turn] = loads[turn].plus(each[s.name])
			largest = largest.max(loads[turn])
			turn = (turn + 1) % containers
		}
	}
	return largest
}

// capacity returns the load that a container is known to hold. Schedulers size all containers as the largest
// at submit, and no update changes that. A plan that still shows scheduled resources is the submitted one.
func (l *layout) capacity() (largest load, err error) {
	each, err := l.instanceLoads()
	if err != nil {
		return load{}, err
	}
	present := map[int]load{}
	for _, s := range l.stages {
		for _, i := range s.instances {
			present[i.container] = present[i.container].plus(each[s.name])
			largest = largest.max(present[i.container])
		}
	}
	asSubmitted := slices.ContainsFunc(l.packing.Containers, func(c service.ContainerPlan) bool {
		return c.Scheduled != service.Resources{}
	})
	if l.submittedContainers > 0 && !asSubmitted {
		largest = largest.max(l.roundRobin(each, l.submittedContainers, func(s *stage) int { return s.submitted }))
	}
	return largest, nil
}

// perContainer returns the instances for each container at submit, which Heron keeps to in an update.
func (l *layout) perContainer() float64 {
	submitted := 0
	for _, s := range l.stages {
		submitted += s.submitted
	}
	return float64(submitted) / float64(cmp.Or(l.submittedContainers, len(l.containers), 1))
}

// checkCapacity refuses an update that gives a container more than it is known to hold. Heron's dry run
// would pass it, and a container that outgrows its memory is killed. seen is the capacity of earlier plans.
func (l *layout) checkCapacity(seen load, update service.Update) error {
	if l.isLocal {
		return nil
	}
	capacity, err := l.capacity()
	if err != nil {
		return err
	}
	each, err := l.instanceLoads()
	if err != nil {
		return err
	}
	count := func(s *stage) int { return cmp.Or(update.Parallelism[s.name], len(s.instances)) }
	total := 0
	for i := range l.stages {
		total += count(&l.stages[i])
	}
	containers := update.Containers
	// Heron takes the present number as none.
	if containers == 0 || containers == len(l.containers) {
		containers = int(math.Ceil(float64(total) / l.perContainer()))
	}
	const remedy = "submit the topology with the sizes that it needs, so that Heron makes its containers large enough"
	switch capacity, needed := capacity.max(seen), l.roundRobin(each, containers, count); {
	case needed.instances > capacity.instances:
		return fmt.Errorf("%d instances do not fit into %d containers, which are known to hold only %d each",
			total, containers, capacity.instances)
	case needed.ram > capacity.ram+rounding:
		return fmt.Errorf("the instances in one container would need %.0f MiB of RAM, and %.0f MiB is known to fit; %s",
			needed.ram/(1<<20), capacity.ram/(1<<20), remedy)
	case needed.cpu > capacity.cpu+rounding:
		return fmt.Errorf("the instances in one container would need %.3g cores, and %.3g are known to fit; %s",
			needed.cpu, capacity.cpu, remedy)
	}
	return nil
}

package storm

import (
	"cmp"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
)

// pointsPerCore is the unit of CPU in the resource-aware scheduler's accounts.
const pointsPerCore = 100

// resource is one thing that an executor reserves, under each name that Storm takes for it.
type resource struct {
	// short is its key in a map of resources, and suffix ends the name of its setting.
	short, suffix string
	standard      float64
}

// reservation returns what the resource-aware scheduler sets aside for one executor.
func reservation(name string, own, conf settings) (reserves instrumentation.Resources, heapMB float64) {
	amount := func(r resource) float64 {
		const listKey = "topology.component.resources.map"
		setting, special := "topology.component."+r.suffix, ""
		if name == ackerComponent {
			special = "topology.acker." + r.suffix
		} else if strings.HasPrefix(name, "__metrics") {
			special = "topology.metrics.consumer." + r.suffix
		}
		ownList, _ := own[listKey].(map[string]any)
		list, _ := conf[listKey].(map[string]any)
		// From the strongest claim to the weakest.
		for _, place := range []struct {
			in  settings
			key string
		}{
			{ownList, r.short},
			{ownList, setting},
			{own, setting},
			{conf, special},
			{list, r.short},
			{list, setting},
			{conf, setting},
		} {
			if value, set := place.in.amount(place.key); set {
				return value
			}
		}
		return r.standard
	}
	heapMB = amount(resource{"onheap.memory.mb", "resources.onheap.memory.mb", 128})
	return instrumentation.Resources{
		Cores:    amount(resource{"cpu.pcore.percent", "cpu.pcore.percent", 10}) / pointsPerCore,
		MemoryMB: heapMB + amount(resource{"offheap.memory.mb", "resources.offheap.memory.mb", 0}),
	}, heapMB
}

func workerHeapMB(conf settings) float64 {
	limit, _ := conf.amount("topology.worker.max.heap.size.mb")
	return cmp.Or(limit, 768)
}

func addUnreserved(sum *instrumentation.Resources, s nimbus.Supervisor) *instrumentation.Resources {
	sum = cmp.Or(sum, &instrumentation.Resources{})
	points := cmp.Or(s.Resources["cpu.pcore.percent"], s.Resources["supervisor.cpu.capacity"])
	sum.Cores += (points - s.ReservedCPU) / pointsPerCore
	sum.MemoryMB += cmp.Or(s.Resources["memory.mb"], s.Resources["supervisor.memory.capacity.mb"]) - s.ReservedMemoryMB
	return sum
}

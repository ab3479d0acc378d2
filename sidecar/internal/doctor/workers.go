package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// examineWorkers asks the running sidecar, which hears the probes and has watched the uptimes. Without
// one, a single reading of the engine shows the crashes that it has recorded.
func examineWorkers(ctx context.Context, o Options, e engine.Engine) []engine.Check {
	if o.Path != "" {
		if status, err := askSidecar(ctx, o); err == nil {
			return checkWorkers(status)
		}
	}
	c := config.Default()
	c.Engine = o.Config.Engine
	status, err := observeOnce(ctx, sidecar.Options{Config: c, Engine: e, Builtins: o.Parts.Policies})
	if err != nil {
		return notChecked("crash_loop", err)
	}
	return checkWorkers(status)
}

// checkWorkers checks each topology for a crash loop and for memory pressure.
func checkWorkers(status api.Status) (checks []engine.Check) {
	for _, name := range slices.Sorted(maps.Keys(status.Topologies)) {
		t := status.Topologies[name]
		if t.CrashLoop != "" {
			checks = append(checks, engine.Check{
				Name:     "crash_loop",
				Topology: name,
				Grade:    engine.Failed,
				Text:     "It is in a crash loop: " + t.CrashLoop + ".",
				Remedy: `Read its workers' logs. Weir rolls back a policy's change by itself; ` +
					`"weir scale" sets other sizes.`,
			})
		}
		if check, measured := examineMemory(name, t); measured {
			checks = append(checks, check)
		}
	}
	return checks
}

func examineMemory(name string, t api.Topology) (_ engine.Check, measured bool) {
	check := engine.Check{Name: "memory", Topology: name, Grade: engine.Passed}
	if t.MemoryPressure != "" {
		check.Grade, check.Text = engine.Warning, "It is short of memory: "+t.MemoryPressure+"."
		check.Remedy = "Give its workers a larger heap, or give it more workers. More executors would not help."
		return check, true
	}
	fullest := -1.0
	for _, w := range t.Workers {
		live, known := w.HeapLiveMB.Get()
		if limit := w.HeapLimitMB.Or(0); known && limit > 0 && live/limit > fullest {
			fullest = live / limit
			gc := "-"
			if share, known := w.GC.Get(); known {
				gc = fmt.Sprintf("%.0f%%", 100*share)
			}
			check.Text = fmt.Sprintf(
				"Its fullest worker has %.0f of %.0f MB live, and spends %s of its time in garbage collection.",
				live,
				limit,
				gc,
			)
		}
	}
	return check, fullest >= 0
}

package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

// printWorkers shows the workers whose heaps are measured.
func printWorkers(w io.Writer, t api.Topology) {
	if !slices.ContainsFunc(t.Workers, func(w api.Worker) bool { return w.HeapLimitMB.Or(0) > 0 }) {
		return
	}
	columns := newColumns(w)
	line(columns, "  WORKER\tCORES\tLIVE HEAP\tHEAP LIMIT\tGC")
	for _, worker := range t.Workers {
		line(columns, "  %s\t%s\t%s\t%s\t%s", worker.ID, figure("%.2f", worker.CPU),
			figure("%.0f MB", worker.HeapLiveMB), figure("%.0f MB", worker.HeapLimitMB), percent(worker.GC))
	}
	_ = columns.Flush()
	line(w, "")
}

// examineWorkers asks the running sidecar, which hears the probes and has watched the uptimes. Without
// one, a look at the engine shows the crashes that it has recorded.
func examineWorkers(ctx context.Context, parts wiring.Parts, c config.Config, e engine.Engine, path, token string) []engine.Check {
	if client, err := parts.LocalClient(path); path != "" && err == nil {
		client.Token = cmp.Or(token, client.Token)
		if status, err := client.Status(ctx); err == nil {
			return checkWorkers(status)
		}
	}
	look := config.Default()
	look.Engine = c.Engine
	s, err := sidecar.New(sidecar.Options{Config: look, Engine: e, Builtins: parts.Policies})
	if err == nil {
		err = s.Drive(ctx, func(api.Status) bool { return false })
	}
	if err != nil {
		text := fmt.Sprintf("It could not be checked: %v.", err)
		return []engine.Check{{Name: "crash_loop", Grade: engine.Warning, Text: text, Remedy: "Mend that, and ask again."}}
	}
	return checkWorkers(s.Status())
}

// checkWorkers checks each topology for a crash loop and for memory pressure.
func checkWorkers(status api.Status) (checks []engine.Check) {
	for _, name := range slices.Sorted(maps.Keys(status.Topologies)) {
		t := status.Topologies[name]
		if t.CrashLoop != "" {
			checks = append(checks, engine.Check{
				Name: "crash_loop", Topology: name, Grade: engine.Failed, Text: "It is in a crash loop: " + t.CrashLoop + ".",
				Remedy: `Read its workers' logs. Weir rolls back a policy's change by itself; "weir scale" sets other sizes.`,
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
			check.Text = fmt.Sprintf("Its fullest worker has %.0f of %.0f MB live, and spends %s of its time in garbage collection.",
				live, limit, percent(w.GC))
		}
	}
	return check, fullest >= 0
}

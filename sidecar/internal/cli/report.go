package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const actionsShown = 3

// printStatusHeader reports whether there is a reading to go on with.
func printStatusHeader(w io.Writer, status api.Status, now time.Time) bool {
	if status.EngineError != "" {
		line(w, "Cannot read the cluster: %s", status.EngineError)
	}
	if status.JournalError != "" {
		line(w, "Nothing will be changed: %s", status.JournalError)
	}
	printSidecars(w, status.Sidecars)
	printPauses(w, status.Paused)
	for _, warning := range status.Warnings {
		line(w, "Warning: %s", warning)
	}
	takenAt, read := status.TakenAt.Get()
	if !read {
		line(w, "The cluster has not been read yet.")
		return false
	}
	line(w, "The cluster was read %s ago.\n", now.Sub(takenAt).Round(time.Second))
	return true
}

func printStatus(w io.Writer, status api.Status, now time.Time) {
	if !printStatusHeader(w, status, now) {
		return
	}
	eachTopology(w, status, func(name string, t api.Topology) {
		line(w, "%s: %s, mode %s, policy %s, workers %s",
			name, t.Phase, t.Mode, cmp.Or(t.Policy, "none"), workersOf(t))
		printCondition(w, t, now)
		table(
			w,
			t,
			"COMPONENT\tEXECUTORS\tTASKS\tIN/S\tOUT/S\tBUSY\tBUSIEST\tBLOCKED\tQUEUE\tREADINGS",
			func(c api.Component) []any {
				return []any{
					c.Name, executorsOf(c), tasksOf(c), figure("%.0f", c.In), figure("%.0f", c.Out),
					percent(c.Busy), percent(c.Busiest), percent(c.Blocked), figure("%.0f", c.Queue), quality(c),
				}
			},
		)
		printWorkers(w, t)
		printRealtime(w, t)
		printRestrictions(w, t)
		printDecision(w, t)
		printTuning(w, t.Tuning)
		printDelegates(w, "", t.Also)
		for _, h := range t.Hosts {
			if d := h.Decision; d != nil {
				line(w, "  On %s: [%s] %s", h.Sidecar, d.Reason, d.Text)
			}
			printDelegates(w, " on "+h.Sidecar, h.Also)
		}
		for _, s := range t.Shadows {
			if agrees, compared := s.Agrees.Get(); !compared {
				line(w, "  Shadow %s cannot be compared just now. [%s] %s", s.Policy, s.Reason, s.Text)
			} else if agrees {
				line(w, "  Shadow %s agrees (it did not in %d of %d cycles).", s.Policy, s.Disagreed, s.Compared)
			} else {
				line(
					w,
					"  Shadow %s disagrees (in %d of %d cycles): %s. [%s] %s",
					s.Policy,
					s.Disagreed,
					s.Compared,
					cmp.Or(listTargets(s.Targets), "no change"),
					s.Reason,
					s.Text,
				)
			}
		}
		for _, a := range t.Actions[max(0, len(t.Actions)-actionsShown):] {
			line(
				w,
				"  %s ago, %s: %s. %s",
				now.Sub(a.At).Round(time.Second),
				a.Result,
				listTargets(a.Targets),
				strings.TrimSpace(a.Outcome+" "+a.VerdictText),
			)
		}
		printNotes(w, t)
	})
	printViolations(w, status)
}

func printSidecars(w io.Writer, sidecars []api.Sidecar) {
	var names []string
	mixed := slices.ContainsFunc(sidecars, func(s api.Sidecar) bool { return s.Version != sidecars[0].Version })
	for _, s := range sidecars {
		if mixed {
			s.Name += " " + s.Version
		}
		if s.Leader {
			s.Name += " (leader)"
		}
		names = append(names, s.Name)
	}
	if len(names) > 0 {
		line(w, "Sidecars: %s", strings.Join(names, ", "))
	}
}

func workersOf(t api.Topology) string {
	if t.MaxExtraWorkers == 0 {
		return fmt.Sprint(len(t.Workers))
	}
	return fmt.Sprintf("%d (%d of %d extra)", len(t.Workers), t.ExtraWorkers(), t.MaxExtraWorkers)
}

func printAdvice(w io.Writer, status api.Status, note string) {
	eachTopology(w, status, func(name string, t api.Topology) {
		line(w, "%s: %s, workers %s", name, t.Phase, workersOf(t))
		printCondition(w, t, status.TakenAt.Or(time.Time{}))
		table(w, t, "COMPONENT\tBUSY\tTASKS\tEXECUTORS\tADVISED\tWHY", func(c api.Component) []any {
			why := c.Text
			if why == "" && c.Unmeasurable != "" {
				why = "Left alone: " + c.Unmeasurable + "."
			}
			return []any{c.Name, percent(c.Busy), tasksOf(c), c.Executors, figure("%d", c.Advised), why}
		})
		printWorkers(w, t)
		printDecision(w, t)
		printNotes(w, t)
	})
	if len(status.Topologies) > 0 && note != "" {
		line(w, "\n%s", note)
	}
}

// tasksOf shows a dash where there is no ceiling.
func tasksOf(c api.Component) string {
	if c.Tasks == 0 {
		return "-"
	}
	return strconv.Itoa(c.Tasks)
}

func eachTopology(w io.Writer, status api.Status, show func(string, api.Topology)) {
	if len(status.Topologies) == 0 {
		line(w, "No topologies are running.")
	}
	for i, name := range slices.Sorted(maps.Keys(status.Topologies)) {
		if i > 0 {
			line(w, "")
		}
		show(name, status.Topologies[name])
	}
}

func table(w io.Writer, t api.Topology, header string, row func(api.Component) []any) {
	columns := newColumns(w)
	line(columns, "  "+header)
	for _, c := range t.Components {
		if c.Role != instrumentation.System {
			cells := row(c)
			line(columns, "  %v"+strings.Repeat("\t%v", len(cells)-1), cells...)
		}
	}
	_ = columns.Flush()
	line(w, "")
}

func printDecision(w io.Writer, t api.Topology) {
	if d := t.Decision; d != nil {
		line(w, "  [%s] %s", d.Reason, d.Text)
	}
}

func printDelegates(w io.Writer, where string, also []api.Delegate) {
	for _, d := range also {
		line(w, "  Policy %s%s: [%s] %s", d.Policy, where, d.Decision.Reason, d.Decision.Text)
	}
}

func printRealtime(w io.Writer, t api.Topology) {
	r := t.Realtime
	if r == nil {
		return
	}
	line(
		w,
		"  Real time: deadline %s, bound %s; measured p50 %s, p99 %s, longest %s; %d missed in %d releases\n",
		figure("%g ms", r.Deadline),
		figure("%g ms", r.Bound),
		figure("%.2f ms", t.P50),
		figure("%.2f ms", t.P99),
		figure("%.2f ms", r.Longest),
		r.Misses,
		r.Releases,
	)
	columns := newColumns(w)
	line(columns, "  THREAD\tWORKER\tIN FORCE\tOVERRUNS\tEARLY\tMISSES")
	var causes []string
	for _, thread := range r.Threads {
		inForce := cmp.Or(string(thread.Class), "-")
		if thread.Priority != 0 {
			inForce += fmt.Sprint(" ", thread.Priority)
		}
		line(
			columns,
			"  %s\t%s\t%s\t%d\t%d\t%d",
			thread.Name,
			thread.Worker,
			inForce+strings.TrimPrefix(figure(" on CPU %d", thread.CPU), "-"),
			thread.Overruns,
			thread.Early,
			thread.Misses,
		)
		if thread.Cause != "" && !slices.Contains(causes, thread.Cause) {
			causes = append(causes, thread.Cause)
		}
	}
	_ = columns.Flush()
	line(w, "")
	for _, cause := range causes {
		var names []string
		for _, thread := range r.Threads {
			if thread.Cause == cause {
				names = append(names, thread.Name)
			}
		}
		line(w, "  Warning: the grant is not in force for %s: %s.", strings.Join(names, ", "), cause)
	}
}

func printNotes(w io.Writer, t api.Topology) {
	if t.CrashLoop != "" {
		line(w, "  Warning: it is in a crash loop: %s.", t.CrashLoop)
	}
	if t.MemoryPressure != "" {
		line(w, "  Warning: it is short of memory: %s.", t.MemoryPressure)
	}
	for _, loss := range t.RestartLoses {
		line(w, "  Warning: a restart would lose %s.", loss)
	}
	if t.RestartRefused {
		line(w, "  Weir does not restart it. %s", t.RestartRemedy)
	}
	for _, note := range t.Notes {
		line(w, "  Note: %s", note)
	}
}

func listTargets(list []api.Target) string {
	var clauses []string
	for _, t := range list {
		switch spec := t.Knob.Spec(); {
		case t.Knob == instrumentation.Restart:
			clauses = append(clauses, "restart worker "+t.Subject)
		case t.Knob == instrumentation.Placement:
			clauses = append(clauses, t.Subject+" -> "+cmp.Or(t.Node, "any host"))
		case spec.Lifetime == instrumentation.Leased:
			from, to := instrumentation.FormatLive(t.From), instrumentation.FormatLive(t.To)
			clauses = append(clauses, fmt.Sprintf("%s of %s %s -> %s", t.Knob, t.Subject, from, to))
		case t.Knob == instrumentation.Priority:
			clauses = append(clauses, fmt.Sprintf("priority of %s %v -> %v", t.Subject, t.From, t.To))
		case spec.Subject == instrumentation.OfComponent && !spec.IsSize:
			// Its bare numbers would pass for executors.
			target := instrumentation.Target{Knob: t.Knob, Subject: t.Subject, From: t.From, To: t.To}
			clauses = append(clauses, spec.Describe(target))
		default:
			clauses = append(clauses, fmt.Sprintf("%s %v -> %v", cmp.Or(t.Subject, t.Knob.Label()), t.From, t.To))
		}
	}
	return strings.Join(clauses, ", ")
}

func quality(c api.Component) string {
	switch {
	case c.Unmeasurable != "":
		return "unmeasurable: " + c.Unmeasurable
	case c.Coverage == 0:
		return "none"
	case c.Coverage < 1:
		return fmt.Sprintf("%s, for %.0f%% of executors", c.Origin, 100*c.Coverage)
	default:
		return string(c.Origin)
	}
}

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

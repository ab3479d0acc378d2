package storm

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
)

const (
	// youngWorker is the uptime below which a topology's errors are read, to learn whether it crashed.
	youngWorker = 2 * time.Minute
	// oneCrash is the time within which the errors of one worker are of one death.
	oneCrash       = 3 * time.Second
	maxCauseLength = 300
	// fatalFrame begins the trace of an error that ended an executor's loop, and so its worker.
	// An error that a component merely reports begins in that component.
	fatalFrame = "at org.apache.storm.utils.Utils$1.run("
)

// readCrashes returns the recent deaths of a topology's workers. They only add to what uptimes
// show, so a failure to read them is no reason to call the topology unreadable.
func readCrashes(ctx context.Context, client *nimbus.Client, info nimbus.Info) []instrumentation.Crash {
	if !slices.ContainsFunc(info.Executors, func(e nimbus.Executor) bool { return e.Uptime < youngWorker }) {
		return nil
	}
	failures, _ := client.Failures(ctx, info.ID)
	return crashesOf(failures)
}

func crashesOf(failures []nimbus.Failure) (crashes []instrumentation.Crash) {
	latest := map[string]time.Time{}
	for _, f := range failures {
		cause, fatal := fatalCause(f.Trace)
		worker := slot{f.Host, f.Port}.String()
		if fatal && f.At.Sub(latest[worker]) > oneCrash {
			latest[worker] = f.At
			crashes = append(crashes, instrumentation.Crash{At: f.At, Worker: worker, Cause: cause})
		}
	}
	return crashes
}

// fatalCause returns the innermost exception of a trace, and whether that ended the worker.
func fatalCause(trace string) (cause string, fatal bool) {
	cause, _, _ = strings.Cut(trace, "\n")
	firstFrame := ""
	for line := range strings.Lines(trace) {
		if inner, found := strings.CutPrefix(line, "Caused by: "); found {
			cause = inner
		} else if firstFrame == "" && strings.HasPrefix(line, "\tat ") {
			firstFrame = line
		}
	}
	cause = strings.TrimSpace(cause)
	return strings.ToValidUTF8(cause[:min(len(cause), maxCauseLength)], ""), strings.Contains(firstFrame, fatalFrame)
}

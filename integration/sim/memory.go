package sim

import (
	"cmp"
	"fmt"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

const (
	// ampleHeapMB is the limit of a worker for which the scenario sets none.
	ampleHeapMB = 1 << 20
	// Garbage collection costs nothing up to easyHeapShare of the heap, and rises to maxGC of the time when it is full.
	easyHeapShare = 0.8
	maxGC         = 0.5
	// crashAfter is how long a worker lives whose tasks do not fit its heap.
	crashAfter  = 10 * time.Second
	crashesKept = 10
)

// crash is the death of a worker whose heap was too small.
type crash struct {
	at     time.Duration
	worker string
	cause  string
}

// fillHeaps works out each worker's memory from the tasks that it was dealt.
func (j *job) fillHeaps() {
	for w := range j.processes {
		j.processes[w].liveMB = 0
	}
	for _, s := range j.stages {
		for _, e := range s.executors {
			j.processes[e.worker].liveMB += float64(e.tasks) * s.MemoryMB
		}
	}
	j.overfull = -1
	if j.WorkerHeapMB == 0 {
		return
	}
	for w := range j.processes {
		p := &j.processes[w]
		share := p.liveMB / j.WorkerHeapMB
		p.gc = maxGC * min(max((share-easyHeapShare)/(1-easyHeapShare), 0), 1)
		if share > 1 {
			j.overfull = w
		}
	}
}

// crashIfOverfull ends a worker that has run out of memory. It comes back after the pause, and does so again.
func (j *job) crashIfOverfull(now, pause time.Duration) {
	if j.overfull < 0 || now < max(j.up, 0)+crashAfter {
		return
	}
	cause := fmt.Sprintf("out of memory: its tasks need %.0f MB of a heap of %.0f MB",
		j.processes[j.overfull].liveMB, j.WorkerHeapMB)
	j.crashes.add(crash{now, j.workerID(j.overfull), cause})
	j.stop(now+pause, false)
}

func (j *job) memoryOf(worker int) instrumentation.Memory {
	p := &j.processes[worker]
	return instrumentation.Memory{
		LiveMB:  instrumentation.Known(p.liveMB),
		LimitMB: instrumentation.Known(cmp.Or(j.WorkerHeapMB, ampleHeapMB)),
		GC:      instrumentation.Known(p.gc),
	}
}

// crashLog holds a job's latest crashes, the oldest first.
type crashLog []crash

func (l *crashLog) add(c crash) {
	*l = append(*l, c)
	*l = (*l)[max(0, len(*l)-crashesKept):]
}

func (l *crashLog) describe(start time.Time) (crashes []instrumentation.Crash) {
	for _, c := range *l {
		crashes = append(crashes, instrumentation.Crash{At: start.Add(c.at), Worker: c.worker, Cause: c.cause})
	}
	return crashes
}

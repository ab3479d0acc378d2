package loop

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/weir-sidecar/weir/sidecar/internal/timeline"
)

const (
	// The charts are saved every few cycles, and less often the more there are: each 5 minutes for 1,000 topologies.
	cyclesPerSave        = 3
	saveDelayPerTopology = 300 * time.Millisecond
	// lastSaveTimeout is how long a loop that has ended waits for its charts to be passed on.
	lastSaveTimeout = 2 * time.Second
)

// chartKeeper has a loop's charts outlast it.
type chartKeeper struct {
	loop    *Loop
	failing bool
}

func (k *chartKeeper) path() string { return timeline.Path(k.loop.options.Config.StateDir) }

func (k *chartKeeper) load() {
	err := k.loop.charts.Load(k.path())
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		k.loop.process.Log.Warn("the charts start afresh", "cause", err)
	}
}

// run saves the charts beside the loop, now and then and once more when that has ended.
func (k *chartKeeper) run(ctx context.Context) {
	l := k.loop
	for {
		perTopology := time.Duration(len(l.Status().Topologies)) * saveDelayPerTopology
		select {
		case <-time.After(max(cyclesPerSave*l.Config().Interval, perTopology)):
			k.save(ctx)
		case <-l.ended:
			last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastSaveTimeout)
			k.save(last)
			cancel()
			return
		}
	}
}

func (k *chartKeeper) save(ctx context.Context) {
	l := k.loop
	if !l.charts.HaveGrown() {
		return
	}
	err := l.charts.Save(k.path())
	if err != nil && !k.failing {
		l.process.Log.Warn("the charts are not saved", "cause", err)
	}
	k.failing = err != nil
	if err == nil && l.options.ChartsSaved != nil {
		l.options.ChartsSaved(ctx)
	}
}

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

func (l *Loop) loadCharts() {
	err := l.charts.Load(timeline.Path(l.options.Config.StateDir))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		l.process.Log.Warn("the charts start afresh", "cause", err)
	}
}

// keepCharts saves the charts beside the loop, now and then and once more when it has ended.
func (l *Loop) keepCharts(ctx context.Context) {
	var failure error
	save := func(ctx context.Context) {
		if !l.charts.HaveGrown() {
			return
		}
		err := l.charts.Save(timeline.Path(l.options.Config.StateDir))
		if err != nil && failure == nil {
			l.process.Log.Warn("the charts are not saved", "cause", err)
		}
		failure = err
		if err == nil && l.options.ChartsSaved != nil {
			l.options.ChartsSaved(ctx)
		}
	}
	for {
		perTopology := time.Duration(len(l.Status().Topologies)) * saveDelayPerTopology
		select {
		case <-time.After(max(cyclesPerSave*l.Config().Interval, perTopology)):
			save(ctx)
		case <-l.ended:
			last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastSaveTimeout)
			save(last)
			cancel()
			return
		}
	}
}

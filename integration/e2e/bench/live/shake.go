package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const changes, stages = 1000, 12

// shake counts only the changes that the probes were seen to have in force. If every tuple is acked
// and each stage executed as many as there were, none was lost and none came twice.
func (b *bench) shake(ctx context.Context) error {
	flags := "--workers 2 "
	for i := range stages - 1 {
		flags += fmt.Sprintf("--stage s%d:wait:2ms ", i)
	}
	driver, err := b.start(ctx, "shaken", 300, 6, flags+"--stage work:wait:2ms")
	if err != nil {
		return err
	}
	seen, widths := 0, map[string]int{}
	_, err = b.sidecar.Await(ctx, "shaken", "the changes", func(t api.Topology) bool {
		for _, c := range t.Components {
			if before := widths[c.Name]; before > 0 && c.Width != before {
				seen++
			}
			widths[c.Name] = c.Width
		}
		return seen >= changes
	})
	if err = errors.Join(err, driver.SetRate(0), rig.Pause(ctx, time.Second)); err != nil {
		return err
	}
	_, err = rig.AwaitFigures(ctx, driver, "the last acks", func(r samples.Reading) bool { return r.Backlog() == 0 })
	// A tuple that came twice might still be on its way.
	err = errors.Join(err, rig.Pause(ctx, 2*time.Second))
	r, failure := driver.Read()
	restarts, unfinished := b.finish(ctx, "shaken")
	exact := 0
	for _, bolt := range r.Bolts {
		if bolt.Executed == r.Offered {
			exact++
		}
	}
	b.Judge(
		fmt.Sprint("over ", seen, " changes of width"),
		fmt.Sprintf("%d emitted, %d acked, %d failed; %d of %d stages executed as many",
			r.Emitted, r.Acked, r.Failed, exact, stages),
		fmt.Sprint(r.Offered,
			" offered"),
		"each exactly once",
		exact == stages && r.Emitted == r.Offered && r.Acked == r.Offered && restarts == 0,
	)
	return errors.Join(err, failure, unfinished)
}

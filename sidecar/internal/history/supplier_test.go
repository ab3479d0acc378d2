package history_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/history"
)

// cycles drives a supplier on synctest's clock. Its server answers as its URL says.
type cycles struct {
	*history.Supplier
	config  config.Config
	names   []string
	queries atomic.Int64
	isDown  atomic.Bool
}

func newCycles(t *testing.T, url string, topologies int) *cycles {
	c := &cycles{}
	entry := config.DefaultTopology("*")
	entry.History = &config.History{Query: byName, Lookback: time.Hour}
	c.config = config.Config{Topologies: []config.Topology{entry}, Prometheus: &config.Prometheus{URL: url}}
	for i := range topologies {
		c.names = append(c.names, fmt.Sprint("job", i))
	}
	c.Supplier = history.NewSupplier(func(ctx context.Context, q engine.RangeQuery) ([]float64, error) {
		c.queries.Add(1)
		if q.Server.URL == "hangs" {
			<-ctx.Done()
			return nil, ctx.Err()
		} else if c.isDown.Load() {
			return nil, errors.New("it is down")
		}
		return slices.Repeat([]float64{5}, q.Count), nil
	})
	t.Cleanup(c.Close)
	return c
}

// run has a cycle every ten seconds. It returns how many histories came in each cycle that had any.
func (c *cycles) run(length time.Duration) (supplied []int) {
	for range length / (10 * time.Second) {
		snapshot := instrumentation.Snapshot{TakenAt: time.Now()}
		for _, name := range c.names {
			snapshot.Topologies = append(snapshot.Topologies, instrumentation.Topology{Name: name})
		}
		c.Supply(&c.config, snapshot)
		given := slices.DeleteFunc(snapshot.Topologies, func(t instrumentation.Topology) bool {
			return len(t.History.Rates) == 0
		})
		if len(given) > 0 {
			supplied = append(supplied, len(given))
		}
		time.Sleep(10 * time.Second)
	}
	return supplied
}

func TestAFailureIsOneWarningAndIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCycles(t, "answers", 5)
		c.isDown.Store(true)
		supplied := c.run(time.Hour)
		want := []string{"The history of job0, job1, job2 and others is not read, and Weir keeps trying: it is down."}
		if tries := c.queries.Load() / 5; supplied != nil || tries != 11 || !slices.Equal(c.Warnings(), want) {
			t.Errorf("supplied %v after %d tries, with %q", supplied, tries, c.Warnings())
		}
		c.isDown.Store(false)
		if supplied = c.run(10 * time.Minute); !slices.Equal(supplied, []int{5}) || c.Warnings() != nil {
			t.Errorf("supplied %v, with %q", supplied, c.Warnings())
		}
	})
}

func TestAHistoryIsReadDailyAndKeptIfThatFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCycles(t, "answers", 1)
		if supplied := c.run(24 * time.Hour); len(supplied) != 144 || c.queries.Load() != 1 {
			t.Errorf("supplied %d times from %d queries", len(supplied), c.queries.Load())
		}
		c.isDown.Store(true)
		if supplied := c.run(time.Hour); len(supplied) != 6 || len(c.Warnings()) != 1 {
			t.Errorf("supplied %v, with %q", supplied, c.Warnings())
		}
	})
}

func TestAReloadEndsTheQueriesThatHang(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCycles(t, "hangs", 120)
		if supplied := c.run(time.Minute); supplied != nil || c.queries.Load() != history.QueriesAtOnce {
			t.Errorf("supplied %v from %d queries", supplied, c.queries.Load())
		}
		c.config.Prometheus = &config.Prometheus{URL: "answers"}
		if supplied := c.run(time.Minute); !slices.Equal(supplied, []int{50, 50, 20}) {
			t.Errorf("supplied %v", supplied)
		}
	})
}

//go:build cluster

package devcluster

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/weir-sidecar/weir/integration/internal/samples"
)

const jarDir = "../../../lib/weir"

// runWordCount returns once tuples flow between two workers.
func runWordCount(t *testing.T, c *Cluster) {
	t.Helper()
	driver, err := samples.New(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, c.Stop()) }) // before the workers' folder is removed
	must(t, c.Submit(t.Context(), Submission{
		Jar:      filepath.Join(jarDir, samples.Jar),
		Class:    samples.WordCount,
		Args:     driver.Args("words"),
		Settings: map[string]any{"topology.workers": 2},
	}))
	must(t, driver.SetRate(20))
	eventually(t, "acks across two workers", func() (bool, error) {
		r, err := driver.Read()
		return r.Acked > 0 && r.Workers == 2, err
	})
}

func wantGone(t *testing.T, s session) {
	t.Helper()
	if left, err := processesIn(s.Leader); len(left) > 0 || err != nil {
		t.Errorf("processes left: %v, %v", left, err)
	}
}

func TestATopologyRunsOnLoopbackOnly(t *testing.T) {
	opts := Options{Dir: filepath.Join(t.TempDir(), "it's a cluster"), JarDir: jarDir, NoProbe: true}
	c, err := Start(t.Context(), opts)
	must(t, err)
	t.Cleanup(func() { must(t, c.Stop()) })
	if _, err := Start(t.Context(), opts); !errors.Is(err, ErrUp) {
		t.Errorf("a second start: %v", err)
	}
	wantListeners := func(n int) {
		t.Helper()
		must(t, c.CheckConfined())
		if listeners, err := c.Listeners(); len(listeners) != n || err != nil {
			t.Errorf("listeners: %v, %v; want %d", listeners, err, n)
		}
	}

	const daemons = 2 + supervisorCount
	runWordCount(t, c)
	wantListeners(daemons + 2)
	must(t, c.Kill(t.Context(), "words"))
	wantListeners(daemons)
	wantError(t, c.Kill(t.Context(), "words"), "not running")

	must(t, c.Stop())
	wantGone(t, c.state.Session)
}

package storm

import (
	"testing"

	"github.com/sourcegraph/conc"

	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
)

// After an error, the new entry shares its executors with the old one. The race detector is the judge.
func TestAFailedQuestionBesideTheLoopSharesNoWrite(t *testing.T) {
	c := newCluster(t, nil)
	cache := c.own.cache
	listed := nimbus.Topology{ID: topologyID, Status: nimbus.Active}
	before := cache.fetch(t.Context(), listed)
	c.server.FailNext(nimbustest.MethodInfo, nimbustest.Deny)

	var after *cacheEntry
	var both conc.WaitGroup
	both.Go(func() { after = cache.fetch(t.Context(), listed) })
	both.Go(before.markProbed)
	both.Wait()
	same(t, "whether it failed", after.err != nil, true)
	same(t, "the workers that it keeps", len(after.assignments), 2)
}

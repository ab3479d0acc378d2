//go:build slow

package sidecar

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestNoElasticJobIsLeftCarryingLess(t *testing.T) {
	t.Parallel()
	anyJob := func(r *rapid.T, varies bool) string {
		return "elastic: true\n" + strings.Replace(anyFragileJob(r, varies), "live_knobs: false", "", 1)
	}
	anyProposal := func(r *rapid.T) string {
		if count := pick(r, "extra workers", "0", "", "2", "30"); count != "" {
			return "extra_workers=" + count
		}
		return anyHarmfulProposal(r)
	}
	if _, rolledBack := checkNoJobIsLeftWorse(t, anyJob, anyProposal); rolledBack == 0 {
		t.Error("the runs provoke too little to prove anything")
	}
}

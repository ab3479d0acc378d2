package state

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/sidecar/config"
)

// A stored choice lapses unless its entry has the same fingerprints, so no release may compute them otherwise.
func TestAChoiceOfTheFirstReleaseHoldsAgainstItsEntry(t *testing.T) {
	const stored = `{"policy": {"name": "mine"}, "policy_over": "948477dd19f1d5de", "shadows_over": "17eb68bf25a3c5bf",
		"goal": {"Throughput": 5}, "goal_over": "3ca43781e5f3d9dd"}`
	entry := config.Topology{
		Policy:  "ds2",
		Options: map[string]any{"gain": 2.0},
		Shadow:  []string{"auto"},
		Goal: config.Goal{
			Throughput: 100,
			Latency:    map[string]time.Duration{"p99": time.Second},
			BacklogAge: time.Minute,
		},
	}
	var c Choice
	if err := json.Unmarshal([]byte(stored), &c); err != nil {
		t.Fatal(err)
	}
	if kept := c.Against(entry); kept.Policy == nil || kept.ShadowsOver == "" || kept.Goal == nil {
		t.Errorf("only %+v is kept", kept)
	}
	if other := c.Against(config.Topology{}); !other.IsZero() {
		t.Errorf("%+v is kept against another entry", other)
	}
}

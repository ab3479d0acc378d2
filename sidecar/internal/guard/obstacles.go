package guard

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/optin"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// Obstacles returns each rule that would stand in the way of some change by a policy now.
func Obstacles(s Situation) (found []Verdict) {
	add := func(reason plugins.Reason, text string) {
		if text != "" && !slices.ContainsFunc(found, func(v Verdict) bool { return v.Text == text }) {
			found = append(found, Verdict{Reason: reason, Text: text})
		}
	}
	r := &review{
		Situation:  s,
		Request:    Request{By: state.Policy, Kind: plugins.Corrective},
		disruption: instrumentation.RestartsTopology,
	}
	for _, grows := range []bool{true, false} {
		r.grows = grows
		for _, h := range holds {
			add(h.reason, h.obstacle(r))
		}
	}
	for _, block := range r.applicableBlocks() {
		story := block.Text + " " + block.Until()
		if targets.Disruption(block.Tried) != instrumentation.RestartsWorker {
			story = fmt.Sprintf("Weir took %s, and back. %s", targets.Describe(block.Tried), story)
		}
		add(block.Reason, story)
	}
	for _, adopted := range s.Record.Deployment.Adopted {
		theirs := []instrumentation.Target{adopted.Target}
		if left := handsOffLeft(r, targets.Reversed(theirs)[0]); left > 0 {
			const text = "Someone took %s, which is not turned back for another %s (limits.hands_off)."
			add(plugins.HandsOff, fmt.Sprintf(text, targets.Describe(theirs), left.Round(time.Second)))
		}
	}
	if a := s.Allowance(); a != nil && (a.Quota.Executors > 0 || a.Quota.Cores > 0) {
		add(plugins.Quota, a.describe())
	}
	if fault := s.Trend.Doubt(); fault != "" {
		add(plugins.NoData, "Nothing shrinks while "+fault+".")
	}
	if names := s.Entry.Limits.Exclude; len(names) > 0 {
		add(plugins.Excluded, "These are never resized (limits.exclude): "+strings.Join(names, ", ")+".")
	}
	add(plugins.Excluded, optin.FixedNote(s.Topology, s.Entry))
	if t := s.Topology; t.OnDemand && s.Entry.Limits.Workers.Max == 0 {
		add(plugins.AtLimit, "Growth is bounded: "+s.describeWorkerLimit()+".")
	}
	return found
}

package guard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// maxRemarks bounds the text on a change with many targets.
const maxRemarks = 1000

// bounded is a target on its way through the limits.
type bounded struct {
	instrumentation.Target
	// earlier are the targets of the same change that have been through them.
	earlier []instrumentation.Target
	// reason and remark are of the last limit that moved it.
	reason plugins.Reason
	remark string
}

// holdTo moves the target, and notes the rule that did so.
func (b *bounded) holdTo(value float64, reason plugins.Reason, rule string) {
	if value == b.To {
		return
	}
	b.To, b.reason = value, reason
	switch spec := b.Knob.Spec(); {
	case spec.Disruption == instrumentation.RestartsWorker:
		b.remark = fmt.Sprintf("Worker %s is not restarted, because of %s.", b.Subject, rule)
	case spec.Lifetime == instrumentation.Once:
		b.remark = fmt.Sprintf("The %s are held to %v by %s.", b.Label(), value, rule)
	default:
		b.remark = fmt.Sprintf("The %s is held to %s by %s.", b.Label(), instrumentation.FormatLive(value), rule)
	}
}

// changesNothing is false of a held target, whose node or grant may differ though its value does not.
func (b *bounded) changesNothing() bool { return b.To == b.From && !targets.IsHeld(b.Target) }

// clamp brings the targets within every limit, and drops those that then change nothing.
// A rollback goes back to values that worked, whatever the limits.
func clamp(r *review, asked Verdict) Verdict {
	if r.By == state.Revert {
		return asked
	}
	var v Verdict
	var refusal plugins.Reason
	var growthBlocked bool
	// Workers come last, as they are bounded by the executors.
	isWorkers := targets.Of(instrumentation.Workers)
	for _, t := range slices.Concat(targets.Without(asked.Targets, isWorkers), targets.Only(asked.Targets, isWorkers)) {
		b := bound(r, t, v.Targets)
		if b.remark != "" && len(v.Text) < maxRemarks && !strings.Contains(v.Text, b.remark) {
			v.Text = sentences(v.Text, b.remark)
		}
		if !b.changesNothing() {
			v.Targets = append(v.Targets, b.Target)
			continue
		}
		if refusal == "" || refusal == plugins.AtLimit {
			refusal = cmp.Or(b.reason, refusal)
		}
		growthBlocked = growthBlocked || targets.Grows(t) && b.reason != plugins.AtLimit && b.reason != plugins.Excluded
	}
	if r.disruption == instrumentation.RestartsNothing {
		if len(v.Targets) == 0 {
			v.Reason = refusal
		}
		return v
	}
	// What only came along with blocked growth is not worth a restart.
	if len(v.Targets) == 0 || growthBlocked && !slices.ContainsFunc(v.Targets, targets.Grows) {
		v = Verdict{Reason: cmp.Or(refusal, plugins.AtLimit), Text: cmp.Or(v.Text, "Nothing would change.")}
	}
	if block := repeatedRollback(r, v.Targets); block != nil {
		return Refuse(block.Reason, "%s %s", block.Text, block.Until())
	}
	for _, block := range r.applicableBlocks() {
		if slices.ContainsFunc(r.Targets, func(t instrumentation.Target) bool { return block.Bound(t) != t.To }) {
			v.Text = sentences(v.Text, block.Text+" "+block.Until())
		}
	}
	return v
}

// repeatedRollback returns the block on a change that was rolled back, if these targets would bring all of it back.
// That binds trials too, which no other block does.
func repeatedRollback(r *review, list []instrumentation.Target) *state.BlockedAction {
	if r.By != state.Policy || len(list) == 0 {
		return nil
	}
	for i, block := range r.Record.Blocked {
		if block.Reason == plugins.RolledBack && (block.Exact || r.Kind == plugins.Trial) &&
			block.Repeats(r.Topology, list) {
			return &r.Record.Blocked[i]
		}
	}
	return nil
}

// applicableBlocks returns the blocked actions that bind this request under the present load.
func (r *review) applicableBlocks() (blocks []state.BlockedAction) {
	if r.By != state.Policy || r.Kind == plugins.Trial || len(r.Record.Blocked) == 0 {
		return nil
	}
	sample, known := r.Trend.Recent()
	for _, block := range r.Record.Blocked {
		if block.Applies(r.Now, sample, known) {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

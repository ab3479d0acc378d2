package tuning

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

const (
	// runsKept lets a run outlast a few with other options, such as a mistyped one.
	runsKept = 4
	// keepingUp is the share of the load that counts as all of it, given the noise.
	keepingUp = 0.95
)

// session is what is known of one topology. Its exported fields are stored.
type session struct {
	Runs  []keyedRun `json:"runs,omitempty"`
	Fresh string     `json:"fresh,omitempty"`
	Seen  time.Time  `json:"seen"`
	// Home holds, as each To, what the knobs were before trials on this Deployment turned them.
	Deployment string                   `json:"deployment"`
	Home       []instrumentation.Target `json:"home,omitempty"`
	// Settled is a digest of the ending that was reached. From then on nothing is restarted.
	Settled string `json:"settled,omitempty"`
	Problem string `json:"problem,omitempty"`
	// Latest is how far the policy was with the run that its options last asked for.
	Latest latest `json:"latest,omitzero"`

	progress Progress
	// current is the trial under way, or nil if there is none left. It was chosen for chosenFor.
	current   *attempt
	chosenFor string
	// unreadSince is when the wait for a first latency began.
	unreadSince time.Time
}

type latest struct {
	Key     string `json:"key"`
	Stage   Stage  `json:"stage"`
	Problem string `json:"problem,omitempty"`
}

type keyedRun struct {
	Key string `json:"key"`
	*Run
}

// attempt is a trial that has not ended.
type attempt struct {
	Trial
	since       time.Time
	measurement measurement
	// detour, unless nil, is the settings at which a backlog is worked off first. There is only one.
	detour   Values
	detoured bool
	// sizer is DS2, which watches the baseline to find sizes to start from.
	sizer plugins.Policy
	sizes map[string]int
}

func digest(parts ...any) string {
	text, _ := json.Marshal(parts)
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}

// strays reports whether a load is beyond some factor of that at the start.
func (r *Run) strays(load, factor float64) bool {
	return r.Load > 0 && (load > r.Load*factor || load < r.Load/factor)
}

// wanted returns the settings to put in force, or nil for the original ones.
func (a *attempt) wanted() Values {
	if a.detour != nil || a.Purpose == Baseline {
		return a.detour
	}
	return a.Values
}

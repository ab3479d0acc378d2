package dhalion

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
)

const (
	stateVersion = 1
	// otherLoad is the factor by which the load must move for a resolver to get another chance.
	otherLoad = 1.5
	// recordsKept is how long a topology that is not seen is remembered.
	recordsKept = 7 * 24 * time.Hour
)

// state is what is worth keeping, by the topology's name.
type state struct {
	Version int                `json:"version"`
	Records map[string]*record `json:"records"`
}

// record is what has been learned of one topology's code.
type record struct {
	Fingerprint string             `json:"fingerprint"`
	Seen        time.Time          `json:"seen"`
	Peaks       map[string]float64 `json:"peaks,omitempty"`
	// Proposed is the latest action, and Taken the latest that was carried out, until its verdict.
	Proposed  *attempt  `json:"proposed,omitempty"`
	Taken     *attempt  `json:"taken,omitempty"`
	Blacklist []attempt `json:"blacklist,omitempty"`
}

// treatment is one resolver's answer to one diagnosis.
type treatment struct {
	Resolver  string `json:"resolver"`
	Cause     string `json:"cause"`
	Component string `json:"component"`
}

type attempt struct {
	treatment
	At      time.Time   `json:"at"`
	Targets []in.Target `json:"targets"`
	Load    float64     `json:"load"`
	Verdict string      `json:"verdict,omitempty"`
}

// outcomeIn finds what became of an attempt. The guard may have clamped or dropped some of its targets.
func (a *attempt) outcomeIn(t *in.Topology) (_ in.Outcome, found bool) {
	for _, o := range t.Outcomes {
		if a != nil && o.At.Equal(a.At) && len(o.Targets) > 0 && slices.ContainsFunc(a.Targets, func(own in.Target) bool {
			return own.Knob == o.Targets[0].Knob && own.Subject == o.Targets[0].Subject
		}) {
			return o, true
		}
	}
	return in.Outcome{}, false
}

// evaluate takes the sidecar's verdict on the last action, and blacklists what did not help.
func (r *record) evaluate(t *in.Topology) {
	if o, taken := r.Proposed.outcomeIn(t); taken {
		r.Taken, r.Proposed = r.Proposed, nil
		r.Taken.Targets = o.Targets
	}
	o, found := r.Taken.outcomeIn(t)
	if !found || o.Verdict == "" {
		return
	}
	if !slices.Contains([]string{"helped", "kept", "unjudged"}, o.Verdict) {
		r.Taken.Verdict = o.Verdict
		r.Blacklist = append(r.Blacklist, *r.Taken)
	}
	r.Taken = nil
}

// forgive drops the entries that were made in other conditions.
func (r *record) forgive(e *Evidence, now time.Time) {
	load := e.load()
	r.Blacklist = slices.DeleteFunc(r.Blacklist, func(a attempt) bool {
		resizedSince := slices.ContainsFunc(a.Targets, func(t in.Target) bool {
			s := e.Stage(t.Subject)
			return t.Knob == in.Executors && s != nil && float64(len(s.Instances)) != t.From && float64(len(s.Instances)) != t.To
		})
		return resizedSince || now.Sub(a.At) > e.Options.Duration(optionBlacklist) || load > otherLoad*a.Load || load < a.Load/otherLoad
	})
}

func (e *Evidence) load() float64 {
	done, _, offered := intake(e.spouts())
	return offered.Or(done)
}

// notePeaks gives each stage its peak.
func (r *record) notePeaks(e *Evidence) {
	if r.Peaks == nil {
		r.Peaks = map[string]float64{}
	}
	for _, s := range e.Stages {
		s.Peak = max(r.Peaks[s.Name], maybe(s.Rate()/float64(len(s.Instances))).Or(0))
		r.Peaks[s.Name] = s.Peak
	}
}

func (p *policy) ExportState(context.Context) ([]byte, error) {
	return json.Marshal(state{stateVersion, p.records})
}

func (p *policy) ImportState(_ context.Context, data []byte) error {
	var s state
	if err := json.Unmarshal(data, &s); err != nil {
		return fmt.Errorf("it is not this policy's state: %w", err)
	}
	if s.Version != stateVersion {
		return fmt.Errorf("the state is of version %d, and this policy reads version %d", s.Version, stateVersion)
	}
	p.records = map[string]*record{}
	for name, r := range s.Records {
		if r != nil {
			p.records[name] = r
		}
	}
	return nil
}

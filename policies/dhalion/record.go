package dhalion

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	"github.com/weir-sidecar/weir/policies/internal/stored"
)

const (
	stateVersion = 1
	// recordsKept is how long a topology that is not seen is remembered.
	recordsKept = 7 * 24 * time.Hour
)

// state is what is worth keeping, by the topology's name.
type state struct {
	Version int               `json:"version"`
	Records map[string]record `json:"records"`
}

// record is what has been learned of one topology's code.
type record struct {
	Fingerprint string             `json:"fingerprint"`
	Seen        time.Time          `json:"seen"`
	Peaks       map[string]float64 `json:"peaks"`
}

// notePeaks gives each stage its peak.
func (p *policy) notePeaks(e *Evidence) {
	r := p.records[e.Name]
	if r.Peaks == nil || r.Fingerprint != e.Fingerprint {
		r = record{Fingerprint: e.Fingerprint, Peaks: map[string]float64{}}
	}
	for _, s := range e.Stages {
		s.Peak = max(r.Peaks[s.Name], maybe(s.Rate()/float64(len(s.Instances))).Or(0))
		r.Peaks[s.Name] = s.Peak
	}
	// Rounded to the day, so that the stored state does not change in each cycle.
	r.Seen = e.now.Truncate(24 * time.Hour)
	p.records[e.Name] = r
}

func (p *policy) ExportState(context.Context) ([]byte, error) {
	return json.Marshal(state{stateVersion, p.records})
}

func (p *policy) ImportState(_ context.Context, data []byte) error {
	var s state
	if err := stored.Read(data, stateVersion, &s); err != nil {
		return err
	}
	maps.Copy(p.records, s.Records)
	return nil
}

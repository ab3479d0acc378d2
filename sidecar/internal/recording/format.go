// Package recording keeps the latest snapshots and decisions, and reads them back.
//
// A recording is a folder of numbered files, each of gzipped JSON lines: a Header, and
// then a Frame for each cycle. Fields may be added; any other change needs a new version.
package recording

import (
	"encoding/json"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

const (
	format  = "weir-recording"
	version = 1
	suffix  = ".jsonl.gz"
)

// Header holds the settings that the frames after it were decided under.
type Header struct {
	Format   string                       `json:"format"`
	Version  int                          `json:"version"`
	Interval time.Duration                `json:"interval"`
	WarmUp   time.Duration                `json:"warm_up"`
	Entries  []config.Topology            `json:"entries"`
	Tenants  []config.Tenant              `json:"tenants,omitempty"`
	Classes  map[string]config.ClassTerms `json:"classes,omitempty"`
	// Chosen is what took the place of an entry's policy and options, by the topology's name.
	Chosen map[string]Chosen `json:"chosen,omitempty"`
	// Engine is nil if the program brought its own, and in older recordings.
	Engine *Engine `json:"engine,omitempty"`
}

// Engine is the configured engine, whose capabilities a replay needs.
type Engine struct {
	// Name is its driver's, and Config that driver's configuration.
	Name   string          `json:"name"`
	Config json.RawMessage `json:"config"`
}

// Chosen is a policy that was chosen through the API.
type Chosen struct {
	Policy  string                  `json:"policy"`
	Options instrumentation.Options `json:"options,omitempty"`
	// Goal is nil unless one was chosen. Policy is empty if only that was.
	Goal *config.Goal `json:"goal,omitempty"`
}

// Frame is one cycle.
type Frame struct {
	Snapshot instrumentation.Snapshot `json:"snapshot"`
	// Decisions are by the topology's name.
	Decisions map[string]Decision `json:"decisions"`
}

// Decision is what was decided for a topology, and what its shadows proposed.
type Decision struct {
	api.Decision
	Policy  string       `json:"policy"`
	Shadows []api.Shadow `json:"shadows,omitempty"`
}

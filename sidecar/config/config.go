// Package config is the sidecar's configuration. [Load] reads it from a file. A program
// that embeds the sidecar may instead fill in [Default] and call [Config.Validate].
package config

import (
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// version is the newest version of the file's format that this package reads.
const version = 1

// Config is a sidecar's whole configuration.
type Config struct {
	Version int    `yaml:"version"`
	Engine  Engine `yaml:"engine"`
	// Cluster is nil for a sidecar on its own.
	Cluster *Cluster `yaml:"cluster"`
	// Interval is the time between decisions.
	Interval time.Duration `yaml:"interval"`
	// WarmUp is how much of an executor's start is left out of the readings.
	WarmUp time.Duration `yaml:"warm_up"`
	// RestartsAtOnce bounds the topologies that restart at one time. Zero means a
	// tenth of them, and at least two.
	RestartsAtOnce int `yaml:"restarts_at_once"`
	// StateDir holds the journal. One sidecar at a time can use it.
	StateDir string `yaml:"state_dir"`
	// Listen is the API's host:port. Port 0 takes a free one. Beyond loopback it needs TLS.
	Listen string `yaml:"listen"`
	TLS    *TLS   `yaml:"tls"`
	// PluginDir holds policies besides the built-in ones. Empty means none.
	PluginDir string `yaml:"plugin_dir"`
	// Plugins says how to run policies, by name.
	Plugins    map[string]Plugin `yaml:"plugins"`
	Recording  Recording         `yaml:"recording"`
	Graphite   *Graphite         `yaml:"graphite"`
	Kafka      Kafka             `yaml:"kafka"`
	Prometheus *Prometheus       `yaml:"prometheus"`
	// Classes adds to the usual classes, or changes them; see [Config.ClassOf].
	Classes map[string]ClassTerms `yaml:"classes"`
	// Tenants is in order of precedence; see [Config.TenantOf].
	Tenants []Tenant `yaml:"tenants"`
	// Topologies is in order of precedence; see [Config.For].
	Topologies []Topology `yaml:"topologies"`

	// Warnings are what [Load] found to be valid, but without effect or unwise.
	Warnings []Fault `yaml:"-"`
}

// Topology says how to manage the topologies whose names it matches.
type Topology struct {
	// Match is a whole name, in which * stands for any text and ? for one character.
	Match  string `yaml:"match"`
	Mode   Mode   `yaml:"mode"`
	Policy string `yaml:"policy"`
	// Options go to the policy. Values are float64, string, bool, []any or map[string]any.
	Options map[string]any `yaml:"options"`
	// Shadow lists policies whose proposals are only recorded.
	Shadow []string `yaml:"shadow"`
	// Also hands some knobs to other policies.
	Also []Delegate `yaml:"also"`
	// Class is empty for a topology without one.
	Class  Class  `yaml:"class"`
	Goal   Goal   `yaml:"goal"`
	Limits Limits `yaml:"limits"`
	// Realtime declares components' timing, by their names. Each key takes the place of the one in their code.
	Realtime map[string]instrumentation.Timing `yaml:"realtime" json:",omitempty"`
	// Sources says what spouts read from Kafka, by their names, where their own settings do not.
	Sources map[string]Source `yaml:"sources"`
	// AllowTopics lists patterns, like Match, of the Kafka topics that Weir may measure for these
	// topologies in a multi-tenant cluster. Those under Sources need none.
	AllowTopics []string `yaml:"allow_topics" json:",omitempty"`
	// Drain is how long spouts pause before a rebalance. Nil means the topology's
	// message timeout, at most 30s.
	Drain *time.Duration `yaml:"drain"`
	// AllowLossyRestart permits a restart that is known to lose tuples or state.
	AllowLossyRestart bool `yaml:"allow_lossy_restart"`
	// Stateless names the keyed bolts that keep nothing that matters between tuples.
	Stateless []string `yaml:"stateless" json:",omitempty"`
	// Resizable names the components that policies may resize, though further instances could change the results.
	Resizable []string `yaml:"resizable" json:",omitempty"`
	// SizeEverything has policies size those all the same, for advice that changes nothing.
	SizeEverything bool `yaml:"-" json:",omitempty"`
	// AllowSpoutGrowth is the same as listing every spout under Resizable.
	AllowSpoutGrowth bool `yaml:"allow_spout_growth"`
	// History is what a policy that forecasts begins with. If it is a file, [Load] reads that into Past.
	History *History                `yaml:"history" json:",omitempty"`
	Past    instrumentation.History `yaml:"-" json:",omitzero"`
}

// Delegate is a policy that owns some of a topology's knobs.
type Delegate struct {
	Policy  string         `yaml:"policy"`
	Knobs   []string       `yaml:"knobs"`
	Options map[string]any `yaml:"options"`
}

// Mode says whether decisions are carried out.
type Mode string

// The modes.
const (
	Advise Mode = "advise"
	Apply  Mode = "apply"
)

// Choices lists the modes.
func (Mode) Choices() []string { return []string{string(Advise), string(Apply)} }

// Limits bound what any policy may do.
type Limits struct {
	// Executors applies to each component.
	Executors Range `yaml:"executors"`
	Workers   Range `yaml:"workers"`
	// RestartsPerDay counts any 24 hours. Zero allows none.
	RestartsPerDay int `yaml:"restarts_per_day"`
	// TrialsPerDay is the same for trials. Zero, the default, consents to none.
	TrialsPerDay int           `yaml:"trials_per_day"`
	ShrinkDelay  time.Duration `yaml:"shrink_delay"`
	// Settle is how long a topology runs after a resize before the next.
	Settle time.Duration `yaml:"settle"`
	// HandsOff is how long no policy may turn back what someone else resized.
	HandsOff time.Duration `yaml:"hands_off"`
	Step     Step          `yaml:"step"`
	// Exclude names the components that keep their size.
	Exclude []string `yaml:"exclude"`
	// Freeze lists the times in which nothing restarts.
	Freeze []Window `yaml:"freeze"`
	// Priority is the highest real-time priority. Nil allows 49 to a policy that the entry names, and none to another.
	Priority *int `yaml:"priority" json:",omitempty"`
}

// Step is how many times larger or smaller one restart may make anything. Zero means any.
type Step struct {
	Grow   float64 `yaml:"grow"`
	Shrink float64 `yaml:"shrink"`
}

// Range is inclusive. A zero Max means no upper bound.
type Range struct {
	Min int `yaml:"min"`
	Max int `yaml:"max"`
}

// Default returns a configuration with no engine and no topologies.
func Default() Config {
	return Config{
		Version:   version,
		Interval:  10 * time.Second,
		WarmUp:    10 * time.Second,
		StateDir:  "./state",
		Listen:    "127.0.0.1:7070",
		Recording: Recording{MaxMB: 100},
		Kafka:     Kafka{Discover: true, Timeout: 5 * time.Second},
	}
}

// DefaultTopology returns an entry for the topologies that match the pattern.
func DefaultTopology(match string) Topology {
	return Topology{
		Match:  match,
		Mode:   Advise,
		Policy: "auto",
		Limits: Limits{
			Executors:      Range{Min: 1},
			Workers:        Range{Min: 1},
			RestartsPerDay: 12,
			ShrinkDelay:    10 * time.Minute,
			Settle:         time.Minute,
			HandsOff:       time.Hour,
		},
	}
}

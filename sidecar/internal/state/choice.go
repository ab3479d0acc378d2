package state

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// Program is a policy's code.
type Program struct {
	Name string `json:"name"`
	// Digest is the SHA-256 of its file. A built-in has none.
	Digest string `json:"sha256,omitempty"`
}

// String names the program in a sentence.
func (p Program) String() string {
	if p.Digest == "" {
		return p.Name
	}
	return fmt.Sprintf("%s (%.12s)", p.Name, p.Digest)
}

// Selection is a policy and its options as they were given.
type Selection struct {
	Program
	Options instrumentation.Options `json:"options,omitempty"`
}

// Choice is what was chosen for a topology through the API. Each part holds until the
// configuration says something new on it.
type Choice struct {
	// Policy has a digest only after a rollback, which holds while plugin_dir has the file
	// that was Displaced.
	Policy     *Selection `json:"policy,omitempty"`
	Displaced  string     `json:"displaced,omitempty"`
	PolicyOver string     `json:"policy_over,omitempty"`
	// Options are those that each policy last had, where they were not the entry's. They end with Policy.
	Options map[string]instrumentation.Options `json:"options,omitempty"`
	// Shadows count only if ShadowsOver is set, so that they can be none.
	Shadows     []Selection  `json:"shadows,omitempty"`
	ShadowsOver string       `json:"shadows_over,omitempty"`
	Goal        *config.Goal `json:"goal,omitempty"`
	GoalOver    string       `json:"goal_over,omitempty"`
}

// WithPolicy returns the choice with a policy in place of the entry's.
func (c Choice) WithPolicy(entry config.Topology, s Selection, displaced string) Choice {
	c.Policy, c.Displaced, c.PolicyOver = &s, displaced, fingerprint(entry.Policy, entry.Options)
	return c
}

// Remembering returns the choice with a note of the options that a policy has.
func (c Choice) Remembering(entry config.Topology, s Selection) Choice {
	options := map[string]instrumentation.Options{}
	maps.Copy(options, c.Options)
	options[s.Name] = s.Options
	if s.Equal(Selection{s.Program, entry.OptionsOf(s.Name)}) {
		delete(options, s.Name)
	}
	if len(options) == 0 {
		c.Options = nil
		return c
	}
	c.Options, c.PolicyOver = options, fingerprint(entry.Policy, entry.Options)
	return c
}

// WithShadows returns the choice with shadows in place of the entry's.
func (c Choice) WithShadows(entry config.Topology, shadows []Selection) Choice {
	c.Shadows, c.ShadowsOver = shadows, fingerprint(entry.Shadow)
	return c
}

// WithGoal returns the choice with a goal in place of the entry's, or with nil without one.
func (c Choice) WithGoal(entry config.Topology, goal *config.Goal) Choice {
	c.Goal, c.GoalOver = goal, ""
	if goal != nil {
		c.GoalOver = fingerprint(entry.Goal.ForPolicy())
	}
	return c
}

// IsZero reports whether nothing is chosen.
func (c Choice) IsZero() bool {
	return c.Policy == nil && len(c.Options) == 0 && c.ShadowsOver == "" && c.Goal == nil
}

// Against drops the parts on which the entry has changed since.
func (c Choice) Against(entry config.Topology) Choice {
	if c.PolicyOver != fingerprint(entry.Policy, entry.Options) {
		c.Policy, c.Displaced, c.Options, c.PolicyOver = nil, "", nil, ""
	}
	if c.ShadowsOver != fingerprint(entry.Shadow) {
		c.Shadows, c.ShadowsOver = nil, ""
	}
	if c.Goal != nil && c.GoalOver != fingerprint(entry.Goal.ForPolicy()) {
		c.Goal, c.GoalOver = nil, ""
	}
	return c
}

// Equal reports whether two selections are the same code with the same options.
func (s Selection) Equal(other Selection) bool {
	return s.Program == other.Program &&
		(len(s.Options)+len(other.Options) == 0 || fingerprint(s.Options) == fingerprint(other.Options))
}

func fingerprint(parts ...any) string {
	// Options are JSON values, and their keys come out sorted.
	text, _ := json.Marshal(parts)
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}

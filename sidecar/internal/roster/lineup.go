package roster

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sourcegraph/conc"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/host"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// Selection is a policy and its options as they were given. The journal stores it.
type Selection struct {
	Program
	Options in.Options `json:"options,omitempty"`
}

// Seat is a policy that is ready to decide.
type Seat struct {
	Selection
	Runner *Runner
	// Complete are the options with their defaults.
	Complete in.Options
}

// Delegate is a seat that owns some knobs.
type Delegate struct {
	Seat
	Knobs []in.Knob
}

// Cast is the policies of one topology.
type Cast struct {
	Seat
	// Also own their knobs, and Seat all others.
	Also    []Delegate
	Shadows []Seat
	// Chosen is set if the policy was chosen through the API.
	Chosen bool
	// Err is why a stored choice cannot be honoured. There is then no runner.
	Err error
}

// Decides reports whether a policy of that name has a say, and is no mere shadow.
func (c *Cast) Decides(policy string) bool {
	return c.Name == policy || slices.ContainsFunc(c.Also, func(d Delegate) bool { return d.Name == policy })
}

// Owner returns the seat to which a knob belongs, whether or not its policy turns it.
func (c *Cast) Owner(knob in.Knob) *Seat {
	for i := range c.Also {
		if slices.Contains(c.Also[i].Knobs, knob) {
			return &c.Also[i].Seat
		}
	}
	return &c.Seat
}

// Lineup is the policies of all topologies, running. It never changes: a swap builds
// the next one in full, which shares the runners that both need.
type Lineup struct {
	Config  config.Config
	Choices map[string]Choice
	// Installed is the program that each name in use stands for, and stamps its file's then.
	Installed map[string]Program
	stamps    map[string]string

	byEntry, byTopology map[string]Cast
	runners             map[runnerKey]*Runner
}

type runnerKey struct {
	Program
	launch  host.Program
	timeout int64
}

// For returns the cast of a topology that matches an entry.
func (l *Lineup) For(name string, entry config.Topology) Cast {
	if cast, ok := l.byTopology[name]; ok {
		return cast
	}
	return l.OfEntry(entry)
}

// OfEntry returns the cast that the configuration names, whatever was chosen since.
func (l *Lineup) OfEntry(entry config.Topology) Cast { return l.byEntry[entry.Match] }

// Runners returns all of them, in a fixed order.
func (l *Lineup) Runners() []*Runner {
	return slices.SortedFunc(maps.Values(l.runners), func(a, b *Runner) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Digest, b.Digest))
	})
}

func (l *Lineup) runnersNotIn(other *Lineup) []*Runner {
	kept := other.Runners()
	return slices.DeleteFunc(l.Runners(), func(r *Runner) bool { return slices.Contains(kept, r) })
}

// Without returns a lineup of only those runners that another lacks. A nil lineup has none.
func (l *Lineup) Without(other *Lineup) *Lineup {
	if l == nil {
		return &Lineup{}
	}
	runners := maps.Clone(l.runners)
	maps.DeleteFunc(runners, func(key runnerKey, r *Runner) bool { return other.runners[key] == r })
	return &Lineup{runners: runners}
}

// Discard stops the runners that another lineup does not need, and what they know is lost.
func (l *Lineup) Discard(keep *Lineup) { l.stop(keep, func(*Runner) {}) }

func (l *Lineup) stop(keep *Lineup, first func(*Runner)) {
	var stops conc.WaitGroup
	for _, r := range l.runnersNotIn(keep) {
		stops.Go(func() {
			first(r)
			r.Stop()
		})
	}
	stops.Wait()
}

// ChangedFiles names the policies in use for which plugin_dir has another file now.
func (l *Lineup) ChangedFiles() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(l.stamps)) {
		if stamp := Stamp(l.Config.PluginDir, name); stamp != "" && stamp != l.stamps[name] {
			names = append(names, name)
		}
	}
	return names
}

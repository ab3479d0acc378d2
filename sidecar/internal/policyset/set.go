package policyset

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sourcegraph/conc"

	"github.com/weir-sidecar/weir/plugins/host"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// Set is the policies of all topologies, running. It never changes: a swap builds
// the next one in full, which shares the runners that both need.
type Set struct {
	Config config.Config
	control.Policies
	// Installed is the program that each name in use stands for, and stamps its file's then.
	Installed map[string]state.Program
	stamps    map[string]string

	runners map[runnerKey]*Runner
}

type runnerKey struct {
	state.Program
	launch  host.Program
	timeout int64
}

// Runner returns the one that runs a program, or nil.
func (s *Set) Runner(program state.Program) *Runner {
	for key, r := range s.runners {
		if key.Program == program {
			return r
		}
	}
	return nil
}

// IsEmpty reports whether it is the set from before any policy was started.
func (s *Set) IsEmpty() bool { return s.Choices == nil }

// Runners returns all of them, in a fixed order.
func (s *Set) Runners() []*Runner {
	return slices.SortedFunc(maps.Values(s.runners), func(a, b *Runner) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Digest, b.Digest))
	})
}

func (s *Set) runnersNotIn(other *Set) []*Runner {
	kept := other.Runners()
	return slices.DeleteFunc(s.Runners(), func(r *Runner) bool { return slices.Contains(kept, r) })
}

// Without returns a set of only those runners that another lacks. A nil set has none.
func (s *Set) Without(other *Set) *Set {
	if s == nil {
		return &Set{}
	}
	runners := maps.Clone(s.runners)
	maps.DeleteFunc(runners, func(key runnerKey, r *Runner) bool { return other.runners[key] == r })
	return &Set{runners: runners}
}

// Discard stops the runners that another set does not need, and what they know is lost.
func (s *Set) Discard(keep *Set) { s.stop(keep, func(*Runner) {}) }

func (s *Set) stop(keep *Set, first func(*Runner)) {
	var stops conc.WaitGroup
	for _, r := range s.runnersNotIn(keep) {
		stops.Go(func() {
			first(r)
			r.Stop()
		})
	}
	stops.Wait()
}

// ChangedFiles names the policies in use for which plugin_dir has another file now.
func (s *Set) ChangedFiles() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(s.stamps)) {
		if stamp := Stamp(s.Config.PluginDir, name); stamp != "" && stamp != s.stamps[name] {
			names = append(names, name)
		}
	}
	return names
}

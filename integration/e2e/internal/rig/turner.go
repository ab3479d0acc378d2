package rig

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

// turner holds each live knob at the option of its name.
// With "shake", it gives each stage another width in every cycle.
type turner struct{}

func (turner) Describe() plugins.Description {
	d := plugins.Description{
		Name: "turner",
		Knobs: []instrumentation.Knob{
			instrumentation.Width,
			instrumentation.Rate,
			instrumentation.InFlight,
			instrumentation.Cap,
			instrumentation.Weight,
		},
		Options: []plugins.Option{{Name: "shake", Kind: plugins.Flag}},
	}
	for _, knob := range d.Knobs {
		d.Options = append(d.Options, plugins.Option{Name: string(knob), Kind: plugins.Number})
	}
	return d
}

func (turner) Propose(_ context.Context, s instrumentation.Snapshot) (proposals []plugins.Proposal, _ error) {
	for _, t := range s.Topologies {
		p := plugins.Hold(t.ID, "asked", "As its options say.")
		turn := func(knob instrumentation.Knob, subject string, to float64) {
			if from := t.Stands(knob, subject); from != to {
				p.Targets = append(p.Targets, instrumentation.Target{Knob: knob, Subject: subject, From: from, To: to})
			}
		}
		for _, c := range t.Components {
			switch n := len(c.Executors); {
			case n == 0:
			case c.Narrowable && t.Options.Flag("shake"):
				turn(instrumentation.Width, c.Name,
					float64(1+(int(t.Stands(instrumentation.Width, c.Name))+rand.IntN(n-1))%n))
			case c.Narrowable:
				turn(instrumentation.Width, c.Name, t.Options.Number("width"))
				turn(instrumentation.Weight, instrumentation.StageName(c.Executors[0].Worker, c.Name),
					t.Options.Number("weight"))
			case c.Role == instrumentation.Spout:
				turn(instrumentation.Rate, c.Name, t.Options.Number("rate"))
				turn(instrumentation.InFlight, c.Name, t.Options.Number("in_flight"))
			}
		}
		for _, w := range t.Workers {
			turn(instrumentation.Cap, w.ID, t.Options.Number("cap"))
		}
		proposals = append(proposals, p)
	}
	return proposals, nil
}

// Groups counts a process's threads whose cgroup has some text in its path.
func Groups(pid int, text string) (n int) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/cgroup", pid))
	for _, path := range paths {
		if memberships, _ := os.ReadFile(path); strings.Contains(string(memberships), text) {
			n++
		}
	}
	return n
}

// Quota returns the microseconds in each period to which Weir caps a process, by the kernel's word, or 0.
func Quota(pid int) (micros float64) {
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, entry fs.DirEntry, _ error) error {
		if matches, _ := filepath.Match(fmt.Sprintf("weir-*-%d", pid), entry.Name()); matches {
			for _, file := range []string{"cpu.max", "cpu.cfs_quota_us"} {
				text, _ := os.ReadFile(filepath.Join(path, file))
				_, _ = fmt.Sscan(string(text), &micros)
			}
		}
		return nil
	})
	return max(micros, 0)
}

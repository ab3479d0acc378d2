package setup

import (
	"errors"
	"testing"

	"github.com/weir-sidecar/weir/integration/storm"
)

func TestTheJarGoesOnlyIfTheClusterSaysThatNothingNeedsIt(t *testing.T) {
	silent := errors.New("no answer")
	answer := func(d storm.Dependents, err error) func() (storm.Dependents, error) {
		return func() (storm.Dependents, error) { return d, err }
	}
	for name, c := range map[string]struct {
		jarOnly    bool
		ask        func() (storm.Dependents, error)
		want       JarChange
		unfinished error
	}{
		"not asked": {want: JarKept},
		"no answer": {ask: answer(storm.Dependents{}, silent), want: JarKept, unfinished: silent},
		"nothing":   {ask: answer(storm.Dependents{}, nil), want: JarRemoved},
		"a topology": {
			ask: answer(storm.Dependents{Topologies: []string{"a"}}, nil), want: JarKept, unfinished: ErrJarNeeded,
		},
		"Nimbus": {
			ask:        answer(storm.Dependents{Nimbus: true}, nil),
			want:       JarKept,
			unfinished: ErrJarNeeded,
		},
		"Nimbus, with its own copy": {
			jarOnly: true,
			ask:     answer(storm.Dependents{Nimbus: true}, nil),
			want:    JarRemoved,
		},
		"supervisors": {
			jarOnly:    true,
			ask:        answer(storm.Dependents{Supervisors: true}, nil),
			want:       JarKept,
			unfinished: ErrJarNeeded,
		},
	} {
		h, options := newHome(t, "a: 1\n")
		options.JarOnly = c.jarOnly
		install(t, h, options)
		u, err := h.PlanUninstall(c.jarOnly, c.ask)
		check(t, err)
		if u.Plan.Jar != c.want || !errors.Is(u.Unfinished, c.unfinished) ||
			(len(u.Steps) == 0) != (c.want == JarRemoved) {
			t.Errorf("%s: the jar is %s, with %v and the steps %q", name, u.Plan.Jar, u.Unfinished, u.Steps)
		}
		check(t, u.Plan.Apply())
		if got := read(t, h.Settings); got != "a: 1\n" {
			t.Errorf("%s: storm.yaml is left as %q", name, got)
		}
	}
}

package host

import (
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/internal/filltest"
)

func TestOptionsGetTheirTypesAndDefaults(t *testing.T) {
	p := start(t, "puppet")
	for _, c := range []struct{ given, want instrumentation.Options }{
		{instrumentation.Options{"target": nil}, instrumentation.Options{"target": 0.8, "catch_up": "5m"}},
		{
			instrumentation.Options{
				"target": "0.5", "steps": 3, "catch_up": "0s", "eager": "yes", "label": 12.0, "table": []any{1.0},
			},
			instrumentation.Options{
				"target": 0.5, "steps": 3.0, "catch_up": "0s", "eager": true, "label": "12", "table": []any{1.0},
			},
		},
	} {
		got, faults, err := p.CheckOptions(t.Context(), c.given)
		if diff := filltest.Diff(c.want, got); diff != "" || faults != nil || err != nil {
			t.Errorf("%v: %v, %v, %s", c.given, faults, err, diff)
		}
	}
}

func TestEachFaultNamesItsOption(t *testing.T) {
	p := start(t, "puppet")
	for _, c := range []struct {
		option string
		value  any
		want   string
	}{
		{"target", 1.5, "at most 1, not 1.5"},
		{"target", 0, "at least 0.1, not 0"},
		{"target", "NaN", "not a finite number"},
		{"target", true, "number"},
		{"steps", 2.5, "whole number"},
		{"catch_up", 30.0, "has no unit"},
		{"catch_up", "2h", "at most 1h0m0s"},
		{"eager", "perhaps", "true or false"},
		{"label", []any{"a"}, "single value"},
		{"catchup", "1m", `did you mean "catch_up"`},
		{"zzz", 1, "has catch_up, eager, label"},
		{"eager", true, "needs a catch_up of 0s"},
	} {
		options, faults, err := p.CheckOptions(t.Context(), instrumentation.Options{c.option: c.value})
		must(t, err)
		if options != nil || len(faults) != 1 || faults[0].Option != c.option ||
			!strings.Contains(faults[0].Message, c.want) {
			t.Errorf("%s: %v gave %v and %v, want %q", c.option, c.value, options, faults, c.want)
		}
	}
	wrong := instrumentation.Options{"target": 2, "steps": "x", "zzz": 1}
	if _, faults, _ := p.CheckOptions(t.Context(), wrong); len(faults) != 3 {
		t.Errorf("got %v, want all three faults", faults)
	}
}

func TestADefaultOfTheWrongTypeStopsThePolicy(t *testing.T) {
	_, err := Start(t.Context(), Program{Name: "sloppy"}, quiet)
	wantError(t, err, "default of option wait")
}

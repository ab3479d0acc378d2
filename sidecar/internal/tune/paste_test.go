package tune

import (
	"testing"

	"github.com/weir-sidecar/weir/policies/tuning"
)

func TestAFractionalSettingKeepsItsPoint(t *testing.T) {
	for want, d := range map[string]tuning.Dimension{
		"app.size=2":     {Name: "app.size", Values: []float64{1, 2}},
		"app.ratio=2.0":  {Name: "app.ratio", Values: []float64{0.5, 2}},
		"app.factor=2.0": {Name: "app.factor", Values: []float64{1, 2}, Fractional: true},
	} {
		if got := StormSettings([]tuning.Dimension{d}, tuning.Values{d.Name: 2})[0].Argument(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

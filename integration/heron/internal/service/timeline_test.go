package service

import (
	"encoding/json"
	"math"
	"testing"
)

func TestAFigureThatIsNoAmountIsUnknown(t *testing.T) {
	for text, want := range map[string]float64{
		`12.5`: 12.5, `"12.5"`: 12.5, `"0"`: 0,
		`"nan"`:  math.NaN(),
		`"-nan"`: math.NaN(),
		`"inf"`:  math.NaN(),
		`""`:     math.NaN(),
		`null`:   math.NaN(),
		`-1`:     math.NaN(),
	} {
		var got figure
		err := json.Unmarshal([]byte(text), &got)
		if err != nil || float64(got) != want && !(math.IsNaN(want) && math.IsNaN(float64(got))) {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

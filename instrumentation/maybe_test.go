package instrumentation

import (
	"encoding/json"
	"slices"
	"testing"
)

func TestUnknownIsNotZero(t *testing.T) {
	figures := []Maybe[int]{{}, Known(0), Known(3)}
	if figures[0].Or(7) != 7 || figures[1].Or(7) != 0 {
		t.Errorf("Or confuses unknown and zero")
	}
	text, err := json.Marshal(figures)
	if err != nil || string(text) != "[null,0,3]" {
		t.Fatalf("got %s, %v", text, err)
	}
	back := []Maybe[int]{Known(9), {}, {}}
	if err := json.Unmarshal(text, &back); err != nil || !slices.Equal(back, figures) {
		t.Errorf("read back %v, %v", back, err)
	}
	if err := json.Unmarshal([]byte(`"three"`), &back[2]); err == nil || back[2] != (Maybe[int]{}) {
		t.Errorf("text became %v, %v", back[2], err)
	}
}

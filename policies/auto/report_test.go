package auto_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/integration/sim"
)

// savings returns the unit that is paid for, and the share of it that was saved.
func (s *result) savings() (unit string, share float64) {
	var details struct{ Savings map[string]any }
	if err := json.Unmarshal(s.last.Details, &details); err != nil {
		s.Fatal(err)
	}
	unit = details.Savings["unit"].(string)
	return unit, 1 - details.Savings[unit+"_hours"].(float64)/details.Savings["submitted_"+unit+"_hours"].(float64)
}

func TestSavingsAreInWorkersAgainstTheSubmittedSize(t *testing.T) {
	w := newWorld(2*time.Hour, steps(0, 2500), 16)
	w.Nodes, w.jobs[0].Workers = &sim.Nodes{Count: 4, Cores: 4}, 4
	s := w.run(t)
	unit, share := s.savings()
	within(s, "the unit", unit, "worker", "worker")
	truth := 1 - s.WorkerHours/8
	within(s, "the share saved", share, max(truth-0.02, 0.6), truth+0.02)
}

func TestAParkedExecutorIsNoSaving(t *testing.T) {
	w := newWorld(time.Hour, steps(0, 12_000, 10, 1000), 1)
	w.LiveKnobs = true
	s := w.run(t)
	_, share := s.savings()
	within(s, "width", s.Executors["work"], 1, 2)
	within(s, "the share saved", share, -0.001, 0.001)
}

func TestALoadThatCreepsUpWithinTheGoalRaisesNoAlarm(t *testing.T) {
	load := steps(0, 9000, 120, 13_000)
	load.Interpolate = true
	s := newWorld(2*time.Hour, load, 10).run(t)
	within(s, "violation", s.Violation, 0, 0)
	if s.reasons["falling_behind"] || !s.reasons["within_goal"] {
		t.Errorf("the reasons were %v", s.reasons)
	}
}

func TestSizesAreSaidToBeGoodForWhatTheyCarry(t *testing.T) {
	s := newWorld(time.Hour, steps(0, 2000, 5, 0), 4).run(t)
	var rate float64
	_, figure, _ := strings.Cut(s.restarts[len(s.restarts)-1].Text, "That is good for ")
	if _, err := fmt.Sscanf(figure, "%f/s", &rate); err != nil {
		t.Fatal(err)
	}
	within(s, "what one executor is good for", rate, 900, 1000)
}

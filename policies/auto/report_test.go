package auto_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
)

func (s *result) savings() (used, fixed float64) {
	var details struct {
		Savings struct {
			Hours         float64
			ExecutorHours float64 `json:"executor_hours"`
			Fixed         float64 `json:"fixed_peak_executor_hours"`
		}
	}
	if err := json.Unmarshal(s.last.Details, &details); err != nil {
		s.Fatal(err)
	}
	return details.Savings.ExecutorHours / details.Savings.Hours, details.Savings.Fixed / details.Savings.Hours
}

func TestSavingsAreAgainstAPeakHoweverShort(t *testing.T) {
	s := newWorld(19*time.Minute, steps(0, 5500, 4, 550), 7).run(t)
	_, fixed := s.savings()
	// The peak takes six executors, beside the source's.
	within(s, "fixed executors", fixed, 6.9, 7.1)
}

func TestAParkedExecutorIsNoSaving(t *testing.T) {
	w := newWorld(time.Hour, steps(0, 12_000, 10, 1000), 1)
	w.LiveKnobs = true
	s := w.run(t)
	used, fixed := s.savings()
	within(s, "width", s.Executors["work"], 1, 2)
	within(s, "the share saved", 1-used/fixed, -0.001, 0.001)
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
	s := newWorld(time.Hour, steps(0, 2000, 5, 0), 3).run(t)
	var rate float64
	_, figure, _ := strings.Cut(s.restarts[len(s.restarts)-1].Text, "That is good for ")
	if _, err := fmt.Sscanf(figure, "%f/s", &rate); err != nil {
		t.Fatal(err)
	}
	within(s, "what one executor is good for", rate, 900, 1000)
}

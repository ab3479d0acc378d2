package instrumentation

import "fmt"

func currentBeforeResubmit(t *Topology, target Target) (float64, bool) {
	if target.Subject == "" {
		return float64(t.Elastic.Max), true
	}
	return currentExecutors(t, target)
}

// resizesByResubmit counts the executors of extra workers too.
func resizesByResubmit(_ *Topology, target Target) []Target {
	if target.Subject == "" {
		return nil
	}
	target.Knob = Executors
	return []Target{target}
}

func describeResubmit(t Target) string {
	if t.Subject == "" {
		return fmt.Sprintf("the most extra workers from %v to %v", t.From, t.To)
	}
	return fmt.Sprintf("%s from %v to %v executors", t.Subject, t.From, t.To)
}

package tuning

import (
	"slices"
	"time"
)

// StoredRun is a run as a policy's state has it.
type StoredRun struct {
	Topology string
	// Run is nil for a search that has not begun, or was refused.
	Run *Run
	// Seen is when the policy last had the topology. Latest is set if this was its run then,
	// and only that has a Stage and a Problem.
	Seen    time.Time
	Latest  bool
	Stage   Stage
	Problem string
}

// ReadRuns returns the runs in the state of a method's policy. A topology's latest comes first, and then its newest.
func ReadRuns(method string, state []byte) (list []StoredRun, _ error) {
	sessions, err := readSessions(method, state)
	for name, s := range sessions {
		last := StoredRun{Topology: name, Seen: s.Seen, Latest: true, Stage: s.Latest.Stage, Problem: s.Latest.Problem}
		var others []StoredRun
		for _, r := range slices.Backward(s.Runs) {
			if r.Key == s.Latest.Key {
				last.Run = r.Run
			} else {
				others = append(others, StoredRun{Topology: name, Run: r.Run, Seen: s.Seen})
			}
		}
		if last.Stage != "" {
			list = append(list, last)
		}
		list = append(list, others...)
	}
	return list, err
}

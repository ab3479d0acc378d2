package storm

import (
	"time"

	"github.com/weir-sidecar/weir/integration/internal/nimbus"
)

// leftovers tells which heartbeats were left by a worker that has ended. Nimbus keeps the last heartbeat of each
// slot until the topology is killed, and shows it again when the same executors return there, as in a rollback.
type leftovers map[slot]leftover

type leftover struct {
	// vacated is set while the topology has no worker in a slot where it had one.
	vacated bool
	// uptime is that of the heartbeat that was there when the topology returned, until another replaces it.
	uptime time.Duration
}

func (l leftovers) observe(assignments []assignment) {
	held := make(map[slot]bool, len(assignments))
	for _, a := range assignments {
		held[a.slot] = true
	}
	for s := range l {
		if !held[s] {
			l[s] = leftover{vacated: true}
		}
	}
	for _, a := range assignments {
		var uptime time.Duration
		for _, e := range a.executors {
			uptime = max(uptime, e.Uptime)
		}
		if before := l[a.slot]; before.vacated || before.uptime == uptime {
			l[a.slot] = leftover{uptime: uptime}
		} else {
			l[a.slot] = leftover{}
		}
	}
}

// removeFrom returns the executor without its heartbeat, if that is left over.
func (l leftovers) removeFrom(e nimbus.Executor) nimbus.Executor {
	if l[placeOf(e).slot].uptime > 0 {
		e.Uptime, e.Stats = 0, nil
	}
	return e
}

package sidecar

import in "github.com/weir-sidecar/weir/instrumentation"

// maxWorkers returns the most workers that a topology may have, or zero for any number.
//
// An engine that finds machines on demand does not tell how many there are, and a topology that asks for too many
// stays down. Unless the entry says how many fit, that is the most that the deployment has had.
func maxWorkers(t *subject) int {
	limits, stored := t.entry.Limits.Workers, &t.record.Deployment
	if !t.OnDemand {
		return limits.Max
	}
	if t.Phase != in.Restarting {
		stored.MostWorkers = max(stored.MostWorkers, len(t.Workers))
	}
	if limits.Max > 0 {
		return limits.Max
	}
	return max(stored.MostWorkers, limits.Min, 1)
}

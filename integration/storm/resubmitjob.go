package storm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/integration/internal/nimbus"
)

const (
	// killTimeout is how long a kill whose reply was lost may take to show.
	killTimeout = 30 * time.Second
	// settleTime is how long all executors must have run for a topology to count as running again.
	settleTime = 30 * time.Second
	// copyLifetime is the age after which a copy is no longer submitted, as its owner may have moved on.
	copyLifetime = 24 * time.Hour
	// restoreLifetime is the age after which nothing is killed to restore the original, which must then be submitted.
	restoreLifetime = copyLifetime / 2
	// submitRetry is the wait after a submit has failed. The original is restored after maxSubmits of those.
	submitRetry, maxSubmits = 10 * time.Second, 3

	replacedByAnother = "Someone else submitted a topology of that name first."
)

// resubmitJob takes one topology from its kill until it runs again. Each step goes by the cluster's list and by the
// local copy, which is saved before anything depends on it, so a job can be picked up after a crash at any point.
type resubmitJob struct {
	*localCopy
	client nimbus.Deployer
	log    *slog.Logger

	// seen is the ID that has had the topology's name since seenSince, or "" for none.
	seen      string
	seenSince time.Time
	// origin is that of the deployment that is seen, once it has been read.
	origin *origin
	// firstCrashes are by worker.
	firstCrashes  map[string]time.Time
	failedSubmits int
	retryAt       time.Time
	lastErr       error
}

func (j *resubmitJob) status() resubmitStatus {
	s := resubmitStatus{name: j.Name, id: j.ID, text: `"weir enable" is submitting it again.`}
	switch {
	case j.GivenUp != "":
		s.givenUp, s.text = true, fmt.Sprintf("%s Its copy stays in %s until it runs again.", j.GivenUp, j.folder)
		return s
	case j.RestoreBecause != "":
		s.text = `"weir enable" is restoring the original, because ` + j.RestoreBecause + "."
	}
	if j.lastErr != nil {
		s.text += fmt.Sprintf(" The last attempt failed: %v.", j.lastErr)
	}
	return s
}

// noteError logs each new error once. The time in which Nimbus could not be read counts for no timeout of a start.
func (j *resubmitJob) noteError(err error) {
	if err == nil {
		return
	}
	if j.lastErr == nil || j.lastErr.Error() != err.Error() {
		j.log.Warn("a step of a resubmit failed, and will be tried again", "error", err)
	}
	j.lastErr = err
	if j.seen != "" {
		j.seenSince = time.Time{}
	}
}

// advance takes at most one step, and reports whether the copy has been removed.
func (j *resubmitJob) advance(ctx context.Context, list []nimbus.Topology, now time.Time) (done bool, _ error) {
	var listed nimbus.Topology
	if i := slices.IndexFunc(list, func(t nimbus.Topology) bool { return t.Name == j.Name }); i >= 0 {
		listed = list[i]
	}
	if listed.ID != j.seen {
		j.seen, j.seenSince, j.origin, j.firstCrashes, j.lastErr = listed.ID, now, nil, nil, nil
	} else if j.seenSince.IsZero() {
		j.seenSince = now
	}
	switch {
	case listed.Status == nimbus.Killed, listed.ID == "" && j.GivenUp != "":
		return false, nil
	case listed.ID == "":
		return false, j.submit(ctx, now)
	case listed.ID != j.ID:
		return j.watchSuccessor(ctx, now)
	case now.Sub(j.seenSince) > killTimeout:
		return j.finish("the topology was never killed, and runs as before")
	}
	return false, nil
}

func (j *resubmitJob) submit(ctx context.Context, now time.Time) error {
	// The old workers end after Nimbus has dropped the topology. A KafkaSpout commits once more as it closes.
	workersEnd := j.seconds("supervisor.monitor.frequency.secs", 3) +
		j.seconds("supervisor.worker.shutdown.sleep.secs", 3)
	switch {
	case j.Successor != "":
		return j.giveUp("Someone else killed it after it was submitted again.")
	case now.Sub(j.At) > copyLifetime:
		return j.giveUp("It was killed, and could not be submitted again within a day.")
	case now.Sub(j.seenSince) < workersEnd || now.Before(j.retryAt):
		return nil
	}
	err := submitCopy(ctx, j.client, j.localCopy)
	if err == nil || errors.Is(err, nimbus.ErrNameTaken) {
		j.log.Info("submitted the topology again", "original", j.RestoreBecause != "")
		return nil
	}
	j.failedSubmits++
	isHopeless := errors.Is(err, nimbus.ErrInvalid) || j.failedSubmits >= maxSubmits
	if j.RestoreBecause == "" && isHopeless && ctx.Err() == nil {
		j.restore(fmt.Sprintf("the new topology could not be submitted (%v)", err))
		return nil
	}
	j.retryAt = now.Add(submitRetry)
	return err
}

func (j *resubmitJob) watchSuccessor(ctx context.Context, now time.Time) (done bool, _ error) {
	if j.origin == nil {
		conf, err := j.client.TopologySettings(ctx, j.seen)
		if err != nil {
			return false, err
		}
		j.origin = new(readOrigin(conf))
	}
	isOriginal := j.origin.restoredBecause != ""
	switch {
	case j.GivenUp != "":
	case j.origin.replaces != j.ID:
		return false, j.giveUp(replacedByAnother)
	case now.Sub(j.At) > restoreLifetime && !isOriginal:
		if err := j.giveUp("It was submitted again, and it is too late to restore the original."); err != nil {
			return false, err
		}
	case j.RestoreBecause != "" && !isOriginal:
		return false, j.client.Kill(ctx, j.seen, minKillWait, nil)
	case j.Successor != j.seen:
		j.Successor = j.seen
		j.saveOrWarn()
	}

	info, err := j.client.Info(ctx, j.seen)
	if err != nil {
		return false, err
	}
	trouble := j.findTrouble(ctx, info, now)
	switch {
	case isRunning(info) && (trouble == "" || isOriginal || j.GivenUp != ""):
		return j.finish("the topology runs again")
	case trouble == "" || j.GivenUp != "":
	case isOriginal:
		const text = "The original was submitted again, because %s. Then %s."
		return false, j.giveUp(fmt.Sprintf(text, j.origin.restoredBecause, trouble))
	default:
		j.restore("with the change " + trouble)
	}
	return false, nil
}

// isRunning is false of a topology whose spouts have had failures and no ack.
func isRunning(info nimbus.Info) bool {
	var acked, failed int64
	for _, e := range info.Executors {
		if e.Uptime < settleTime {
			return false
		}
		if e.Stats == nil || e.Stats.Spout == nil {
			continue
		}
		for _, n := range e.Stats.Spout.Acked[nimbus.AllTime] {
			acked += n
		}
		for _, n := range e.Stats.Spout.Failed[nimbus.AllTime] {
			failed += n
		}
	}
	return len(info.Executors) > 0 && (acked > 0 || failed == 0)
}

// findTrouble says in a clause why a new deployment is not going to run, or returns "".
func (j *resubmitJob) findTrouble(ctx context.Context, info nimbus.Info, now time.Time) string {
	for _, crash := range readCrashes(ctx, j.client.Client, info) {
		first, crashedBefore := j.firstCrashes[crash.Worker]
		if crashedBefore && crash.At.Sub(first) > oneCrash {
			return "a worker crashed twice, of " + crash.Cause
		}
		if j.firstCrashes == nil {
			j.firstCrashes = map[string]time.Time{}
		}
		if !crashedBefore {
			j.firstCrashes[crash.Worker] = crash.At
		}
	}
	// It is scheduled, starts, runs for settleTime, and sends the heartbeat that shows so.
	limit := j.seconds("nimbus.monitor.freq.secs", 10) + j.seconds("supervisor.worker.start.timeout.secs", 120) +
		settleTime + j.seconds("executor.metrics.frequency.secs", 60)
	switch {
	case now.Sub(j.seenSince) <= limit || isRunning(info):
		return ""
	case len(info.Executors) == 0:
		return fmt.Sprintf("the scheduler found no place for it within %s", limit)
	default:
		return fmt.Sprintf("its workers were not up and working within %s", limit)
	}
}

func (j *resubmitJob) restore(because string) {
	j.log.Warn("restoring the original topology", "cause", because)
	j.RestoreBecause, j.Successor = because, ""
	j.saveOrWarn()
}

func (j *resubmitJob) giveUp(why string) error {
	j.log.Error("gave up a resubmit", "cause", why, "copy", j.folder)
	j.GivenUp = why
	return j.save()
}

// saveOrWarn lets the job go on from memory, since a full disk must not keep a topology down.
func (j *resubmitJob) saveOrWarn() {
	if err := j.save(); err != nil {
		j.log.Warn("could not store the progress of a resubmit", "error", err)
	}
}

func (j *resubmitJob) finish(why string) (done bool, _ error) {
	if err := j.remove(); err != nil {
		return false, err
	}
	j.log.Info("removed the local copy: " + why)
	return true, nil
}

package storm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// The resubmitter looks at Nimbus so often while a topology waits for it, and while it only keeps copies.
const resubmitPoll, keptCopyPoll = time.Second, time.Minute

// resubmitter owns this host's local copies, and sees each resubmit through. It does so whether or not this
// sidecar leads or is paused: a topology that has been killed must run again. Nimbus runs only one topology
// of a name, so two hosts that both try do no harm.
type resubmitter struct {
	client nimbus.Deployer
	// root is empty if there is nowhere to keep a copy.
	root string
	now  func() time.Time
	log  *slog.Logger
	wake chan struct{}

	// load reads the copies of an earlier process, before anything else touches their folder.
	load func()

	mu sync.Mutex
	// jobs are by the original's ID. Only step uses a job, and others read its entry in statuses.
	jobs     map[string]*resubmitJob
	statuses map[string]resubmitStatus
	// offered are the resubmits to adopt. known has the IDs of all that have been begun, loaded or adopted.
	offered map[string]engine.PendingResubmit
	known   map[string]bool
	faults  []error
}

// resubmitStatus is what others may know of a resubmit under way. text is one or more sentences.
type resubmitStatus struct {
	name, id, text string
	givenUp        bool
}

func newResubmitter(client nimbus.Deployer, root string, now func() time.Time, log *slog.Logger) *resubmitter {
	r := &resubmitter{
		client: client, root: root, now: now, log: cmp.Or(log, slog.New(slog.DiscardHandler)),
		wake: make(chan struct{}, 1), jobs: map[string]*resubmitJob{}, statuses: map[string]resubmitStatus{},
		offered: map[string]engine.PendingResubmit{}, known: map[string]bool{},
	}
	r.load = sync.OnceFunc(r.loadCopies)
	return r
}

func (r *resubmitter) loadCopies() {
	if r.root == "" {
		return
	}
	copies, faults := loadCopies(r.root)
	for _, c := range copies {
		r.add(c)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.faults = faults
}

func (r *resubmitter) add(c *localCopy) {
	job := &resubmitJob{localCopy: c, client: r.client, log: r.log.With("topology", c.Name)}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.jobs[c.ID], r.statuses[c.ID], r.known[c.ID] = job, job.status(), true
	r.signal()
}

func (r *resubmitter) signal() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// begin copies a topology and kills it. Unless the kill may have reached Nimbus, an error leaves nothing behind.
func (r *resubmitter) begin(
	ctx context.Context, of engine.PendingResubmit, wait time.Duration, confirm func(context.Context) error,
) error {
	if r.root == "" {
		return errors.New("this engine has no folder in which to keep a copy of it")
	}
	r.load()
	c, err := takeCopy(ctx, r.client, r.root, of, r.now())
	if err != nil {
		return err
	}
	if err = checkSubmits(ctx, r.client, c); err == nil {
		err = r.client.Kill(ctx, of.ID, wait, confirm)
	}
	if err != nil && !errors.Is(err, nimbus.ErrOutcomeUnknown) {
		return errors.Join(err, c.remove())
	}
	r.add(c)
	return err
}

// adopt has the next step copy what Nimbus still has of a killed topology.
func (r *resubmitter) adopt(pending engine.PendingResubmit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.root != "" && !r.known[pending.ID] {
		r.offered[pending.ID] = pending
		r.signal()
	}
}

func (r *resubmitter) run(ctx context.Context) {
	for {
		r.step(ctx)
		var next <-chan time.Time
		if all := r.all(); slices.ContainsFunc(all, func(s resubmitStatus) bool { return !s.givenUp }) {
			next = time.After(resubmitPoll)
		} else if len(all) > 0 {
			next = time.After(keptCopyPoll)
		}
		select {
		case <-ctx.Done():
			return
		case <-r.wake:
		case <-next:
		}
	}
}

// step takes each resubmit as far as it can go now.
func (r *resubmitter) step(ctx context.Context) {
	r.load()
	r.adoptOffered(ctx)
	r.mu.Lock()
	jobs := slices.Collect(maps.Values(r.jobs))
	r.mu.Unlock()
	if len(jobs) == 0 {
		return
	}
	// The list must be younger than the jobs, or it could show a topology from before its kill.
	cluster, listErr := r.client.Cluster(ctx)
	for _, job := range jobs {
		done, err := false, listErr
		if err == nil {
			done, err = job.advance(ctx, cluster.Topologies, r.now())
		}
		if ctx.Err() != nil {
			return
		}
		job.noteError(err)
		r.mu.Lock()
		r.statuses[job.ID] = job.status()
		if done {
			delete(r.jobs, job.ID)
			delete(r.statuses, job.ID)
		}
		r.mu.Unlock()
	}
}

// adoptOffered forgets an offer that fails. The sidecar makes it again in its next cycle.
func (r *resubmitter) adoptOffered(ctx context.Context) {
	r.mu.Lock()
	offered := r.offered
	r.offered = map[string]engine.PendingResubmit{}
	maps.DeleteFunc(offered, func(id string, _ engine.PendingResubmit) bool { return r.known[id] })
	r.mu.Unlock()
	for id, pending := range offered {
		// One that still runs has not been killed, whatever the latest snapshot could read of it.
		if info, err := r.client.Info(ctx, id); !errors.Is(err, nimbus.ErrNotAlive) && info.Status != nimbus.Killed {
			continue
		}
		c, err := takeCopy(ctx, r.client, r.root, pending, r.now())
		if err == nil {
			r.log.Info("adopted a resubmit that another sidecar began", "topology", pending.Name)
			r.add(c)
			continue
		}
		r.log.Warn("could not adopt a resubmit", "topology", pending.Name, "error", err)
		r.mu.Lock()
		r.known[id] = errors.Is(err, nimbus.ErrNotAlive)
		r.mu.Unlock()
	}
}

// all returns the status of each copy, by name.
func (r *resubmitter) all() []resubmitStatus {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Values(r.statuses), func(a, b resubmitStatus) int {
		return strings.Compare(a.name, b.name)
	})
}

func (r *resubmitter) isUnderWay(name string) bool {
	return slices.ContainsFunc(r.all(), func(s resubmitStatus) bool { return s.name == name && !s.givenUp })
}

func (r *resubmitter) warnings() (sentences []string) {
	for _, s := range r.all() {
		if s.givenUp {
			sentences = append(sentences, fmt.Sprintf("The resubmit of %s was given up. %s", s.name, s.text))
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, fault := range r.faults {
		sentences = append(sentences, fmt.Sprintf("A resubmit cannot be finished: %v.", fault))
	}
	return sentences
}

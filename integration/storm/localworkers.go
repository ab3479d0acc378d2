package storm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/internal/agent"
)

const lookupTimeout, submitterRetry = 2 * time.Second, 30 * time.Second

// hostRetry is how soon Nimbus is asked again for a host that it did not name.
const hostRetry = 5 * time.Second

// localWorkers looks up in Nimbus who submitted this host's workers, and which host it assigned them to.
type localWorkers struct {
	engine *Engine
	// submitters holds a submitter by the topology's ID.
	submitters sync.Map
	// hosts holds a workerHost by the worker's slot.
	hosts sync.Map
}

// workerHost is the name of the host to which Nimbus has assigned a worker.
type workerHost struct {
	host string
	// err says why there is no host.
	err       error
	pid       int
	fetchedAt time.Time
}

type submitter struct {
	user      string
	fetchedAt time.Time
}

// forget drops what is known of topologies without any desired control.
func (l *localWorkers) forget() {
	l.submitters.Range(func(id, _ any) bool {
		if !l.engine.agent.Holds(id.(string)) {
			l.submitters.Delete(id)
		}
		return true
	})
	l.hosts.Range(func(slot, _ any) bool {
		if !l.engine.agent.Holds(slot.(collector.Slot).Topology) {
			l.hosts.Delete(slot)
		}
		return true
	})
}

func isWorker(process collector.LocalWorker, worker string, task int) bool {
	return strings.HasSuffix(worker, ":"+strconv.Itoa(process.Port)) &&
		slices.ContainsFunc(process.Threads, func(e collector.Thread) bool { return e.FirstTask == task })
}

// hostOf fails while Nimbus does not say. An answer holds for the life of the process, through an outage of Nimbus.
func (l *localWorkers) hostOf(worker collector.LocalWorker, firstTask int) (string, error) {
	cachedValue, cached := l.hosts.Load(worker.Slot)
	known, _ := cachedValue.(workerHost)
	age := l.engine.now().Sub(known.fetchedAt)
	if !cached || known.pid != worker.PID && age > time.Second || known.err != nil && age > hostRetry {
		host, err := l.fetchHost(worker, firstTask)
		known = workerHost{host: host, err: err, pid: worker.PID, fetchedAt: l.engine.now()}
		l.hosts.Store(worker.Slot, known)
	}
	return known.host, known.err
}

func (l *localWorkers) fetchHost(worker collector.LocalWorker, firstTask int) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	info, err := l.engine.nimbus.Info(ctx, worker.Topology)
	if err != nil {
		return "", fmt.Errorf("asking Nimbus failed: %w", err)
	}
	for _, e := range info.Executors {
		if e.FirstTask == firstTask && e.Port == worker.Port {
			return e.Host, nil
		}
	}
	return "", errors.New("it is not assigned to this worker")
}

func (l *localWorkers) mayRun(worker collector.LocalWorker) bool {
	if agent.Trusts(worker.Owner, l.engine.workerUsers) {
		return true
	}
	cachedValue, _ := l.submitters.Load(worker.Topology)
	known, _ := cachedValue.(submitter)
	if known.user == "" && time.Since(known.fetchedAt) > submitterRetry {
		ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
		defer cancel()
		conf, _ := l.engine.nimbus.TopologySettings(ctx, worker.Topology)
		known = submitter{settings(conf).text(submitterKey), time.Now()}
		l.submitters.Store(worker.Topology, known)
	}
	return known.user == worker.User
}

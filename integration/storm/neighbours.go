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
	"github.com/weir-sidecar/weir/integration/internal/steward"
)

const submitterPatience, submitterRetry = 2 * time.Second, 30 * time.Second

// hostRetry is how soon Nimbus is asked again for a host that it did not name.
const hostRetry = 5 * time.Second

// neighbours asks Nimbus whose the workers on this host are, and where it has them.
type neighbours struct {
	engine *Engine
	// submitters holds a submitter by the topology's ID.
	submitters sync.Map
	// homes holds a home by the worker's slot.
	homes sync.Map
}

// home is the host that Nimbus has a worker on, by the name that it gives that.
type home struct {
	host string
	// err says why there is no host.
	err   error
	pid   int
	asked time.Time
}

type submitter struct {
	user  string
	asked time.Time
}

// forget drops what is known of topologies for which nothing is held.
func (n *neighbours) forget() {
	n.submitters.Range(func(id, _ any) bool {
		if !n.engine.steward.Holds(id.(string)) {
			n.submitters.Delete(id)
		}
		return true
	})
	n.homes.Range(func(slot, _ any) bool {
		if !n.engine.steward.Holds(slot.(collector.Slot).Topology) {
			n.homes.Delete(slot)
		}
		return true
	})
}

func isWorker(process collector.Neighbour, worker string, task int) bool {
	return strings.HasSuffix(worker, ":"+strconv.Itoa(process.Port)) && slices.ContainsFunc(process.Threads, func(e collector.Thread) bool { return e.FirstTask == task })
}

// hostOf fails while Nimbus does not say. An answer holds for the life of the process, through an outage of Nimbus.
func (n *neighbours) hostOf(worker collector.Neighbour, firstTask int) (string, error) {
	entry, cached := n.homes.Load(worker.Slot)
	known, _ := entry.(home)
	age := n.engine.now().Sub(known.asked)
	if !cached || known.pid != worker.PID && age > time.Second || known.err != nil && age > hostRetry {
		host, err := n.askHost(worker, firstTask)
		known = home{host: host, err: err, pid: worker.PID, asked: n.engine.now()}
		n.homes.Store(worker.Slot, known)
	}
	return known.host, known.err
}

func (n *neighbours) askHost(worker collector.Neighbour, firstTask int) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), submitterPatience)
	defer cancel()
	info, err := n.engine.nimbus.Info(ctx, worker.Topology)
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

func (n *neighbours) mayRun(worker collector.Neighbour) bool {
	if steward.Trusts(worker.Owner, n.engine.workerUsers) {
		return true
	}
	entry, _ := n.submitters.Load(worker.Topology)
	known, _ := entry.(submitter)
	if known.user == "" && time.Since(known.asked) > submitterRetry {
		ctx, cancel := context.WithTimeout(context.Background(), submitterPatience)
		defer cancel()
		conf, _ := n.engine.nimbus.TopologySettings(ctx, worker.Topology)
		known = submitter{settings(conf).text(submitterKey), time.Now()}
		n.submitters.Store(worker.Topology, known)
	}
	return known.user == worker.User
}

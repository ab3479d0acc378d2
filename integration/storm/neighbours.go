package storm

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/internal/steward"
)

const submitterPatience, submitterRetry = 2 * time.Second, 30 * time.Second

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
	host  string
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

// hostOf returns an empty name while Nimbus does not say.
func (n *neighbours) hostOf(worker collector.Neighbour, firstTask int) string {
	entry, _ := n.homes.Load(worker.Slot)
	known, _ := entry.(home)
	if since := time.Since(known.asked); known.pid != worker.PID && since > time.Second || known.host == "" && since > submitterRetry {
		ctx, cancel := context.WithTimeout(context.Background(), submitterPatience)
		defer cancel()
		info, _ := n.engine.nimbus.Info(ctx, worker.Topology)
		known = home{pid: worker.PID, asked: time.Now()}
		for _, e := range info.Executors {
			if e.FirstTask == firstTask && e.Port == worker.Port {
				known.host = e.Host
			}
		}
		n.homes.Store(worker.Slot, known)
	}
	return known.host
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

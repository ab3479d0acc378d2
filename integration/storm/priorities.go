package storm

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/scheduler/threads"
)

const (
	submitterPatience, submitterRetry = 2 * time.Second, 30 * time.Second

	notWoken = "its probe has not confirmed that it waits without polling"
)

// helperGrant is what a worker's transfer and network threads may take together.
var helperGrant = in.Grant{Cost: 3 * time.Millisecond, Period: 10 * time.Millisecond}

// priorities keeps what is held for the workers on this host, and gives them their real-time scheduling.
type priorities struct {
	engine *Engine
	warden threads.Warden
	// held is by topology, and nil until it is known.
	held atomic.Pointer[map[string]engine.Holding]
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

func (p *priorities) hold(all []engine.Holding) {
	held := make(map[string]engine.Holding, len(all))
	for _, h := range all {
		held[h.Topology] = h
	}
	p.held.Store(&held)
	p.submitters.Range(func(id, _ any) bool {
		if _, needed := held[id.(string)]; !needed && !p.engine.caps.holds(id.(string)) {
			p.submitters.Delete(id)
		}
		return true
	})
	p.homes.Range(func(slot, _ any) bool {
		if _, needed := held[slot.(collector.Slot).Topology]; !needed {
			p.homes.Delete(slot)
		}
		return true
	})
}

func (p *priorities) holdingOf(worker collector.Neighbour) (_ engine.Holding, known bool) {
	all := p.held.Load()
	if all == nil {
		return engine.Holding{}, false
	}
	if holding, held := (*all)[worker.Topology]; held && p.mayRun(worker) {
		return holding, true
	}
	return engine.Holding{}, true
}

func (p *priorities) grant(s *collector.Steering, worker collector.Neighbour, holding engine.Holding) {
	s.Profile = holding.Profile
	process := threads.Process{PID: worker.PID, Folder: worker.Folder}
	helpers, touched := threads.Want{Name: fmt.Sprint(worker.Topology, ":", worker.Port), Threads: worker.Helpers, Grant: helperGrant}, false
	for _, thread := range worker.Threads {
		target, timing := grantOf(holding, thread.FirstTask)
		if target.Node != "" && cmp.Or(p.hostOf(worker, thread.FirstTask), target.Node) != target.Node {
			// It was admitted on another host.
			target, timing = in.Target{}, nil
		}
		if target.To == 0 && !thread.Granted {
			continue
		} else if !touched {
			touched, s.Grants, s.InForce = true, map[int]collector.Grant{}, map[int]in.Scheduling{}
		}
		want := threads.Want{Name: in.ExecutorName(worker.Topology, thread.FirstTask), Threads: []int{thread.ID}, Grant: target.Grant}
		// With a priority, a thread that polls would shut its peers out.
		confirmed := thread.Woken && thread.Granted
		if confirmed {
			want.Priority = int(target.To)
		}
		inForce := p.warden.Hold(process, want)
		if !confirmed && target.To > 0 {
			inForce.Cause = notWoken
		}
		// The probe goes back to polling only once the priority is seen to be gone.
		if target.To > 0 || inForce.Class == in.FIFO || inForce.Class == in.Deadline {
			s.Grants[thread.FirstTask] = collector.Grant{Share: target.Grant.Share(), Timing: timing}
		}
		s.InForce[thread.FirstTask], helpers.Priority = inForce, max(helpers.Priority, want.Priority)
	}
	if touched {
		s.Helpers = p.warden.Hold(process, helpers)
		p.warden.FreeHeirs(process)
	}
}

func grantOf(h engine.Holding, firstTask int) (in.Target, *in.Timing) {
	for _, t := range h.Targets {
		if component, task, _ := in.SplitExecutorName(t.Subject); t.Knob == in.Priority && task == firstTask {
			if timing, declared := h.Timing[component]; declared {
				// The analysis may count on a longer gap than is declared.
				if gap := timing.Gap(); gap > 0 && gap < t.Grant.Period && timing.Release != in.Periodic {
					timing.Release, timing.Period = in.Sporadic, t.Grant.Period
				}
				return t, &timing
			}
			return t, nil
		}
	}
	return in.Target{}, nil
}

// hostOf returns an empty name while Nimbus does not say.
func (p *priorities) hostOf(worker collector.Neighbour, firstTask int) string {
	entry, _ := p.homes.Load(worker.Slot)
	known, _ := entry.(home)
	if since := time.Since(known.asked); known.pid != worker.PID && since > time.Second || known.host == "" && since > submitterRetry {
		ctx, cancel := context.WithTimeout(context.Background(), submitterPatience)
		defer cancel()
		info, _ := p.engine.nimbus.Info(ctx, worker.Topology)
		known = home{pid: worker.PID, asked: time.Now()}
		for _, e := range info.Executors {
			if e.FirstTask == firstTask && e.Port == worker.Port {
				known.host = e.Host
			}
		}
		p.homes.Store(worker.Slot, known)
	}
	return known.host
}

// mayRun keeps priorities from a stranger whose process only looks like the topology's worker.
func (p *priorities) mayRun(worker collector.Neighbour) bool {
	if isWorkerUser(worker.Owner, p.engine.workerUsers) {
		return true
	}
	entry, _ := p.submitters.Load(worker.Topology)
	known, _ := entry.(submitter)
	if known.user == "" && time.Since(known.asked) > submitterRetry {
		ctx, cancel := context.WithTimeout(context.Background(), submitterPatience)
		defer cancel()
		conf, _ := p.engine.nimbus.TopologySettings(ctx, worker.Topology)
		known = submitter{settings(conf).text(submitterKey), time.Now()}
		p.submitters.Store(worker.Topology, known)
	}
	return known.user == worker.User
}

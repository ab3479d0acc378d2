package collector

import (
	"cmp"
	"math"
	"os"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

const (
	maxCommand = 64 << 10
	maxHelpers = 256
	// rateUnit is the seconds for which a rate is given on the wire.
	rateUnit = 1000
)

// LocalWorker is a worker on this host that has just reported.
type LocalWorker struct {
	Slot
	Owner
	PID int
	// Folder is the kernel's description of the process. It is open until the call returns.
	Folder  *os.Root
	Threads []Thread
	// Helpers are the threads that carry its tuples to and from other workers. None of them polls.
	Helpers []int
}

// Thread is an executor that runs.
type Thread struct {
	FirstTask, ID int
	// Woken is set if it never polls, and Granted until it is told that it has no grant.
	Woken, Granted bool
}

// Steering is the answer to the report of a LocalWorker.
type Steering struct {
	// Grants are by first task. Such an executor parks until it is woken.
	Grants      map[int]Grant
	Profile     bool
	ActiveTasks []ActiveTasks
	// Intakes are by first task.
	Intakes map[int]instrumentation.Intake
	// The rest travels on with the report. InForce is by first task, and Throttled is a total over all cores.
	InForce   map[int]instrumentation.Scheduling
	Helpers   instrumentation.Scheduling
	Allotment instrumentation.Allotment
	Throttled instrumentation.Maybe[time.Duration]
	// Silent leaves the probe as it is.
	Silent bool
}

// ActiveTasks are the tasks of a range that receive all tuples sent to that range.
type ActiveTasks struct {
	FirstTask, LastTask int
	Active              []int
	// Width is what was asked for. The probe of a spread stage chooses the tasks by that.
	Width int
}

func (s *Steering) restricts() bool { return s != nil && len(s.ActiveTasks)+len(s.Intakes) > 0 }

// Grant is what an executor must know of its own.
type Grant struct {
	// Share is of one core.
	Share float64
	// Timing, unless nil, is for the probe to keep.
	Timing *instrumentation.Timing
}

// steer gets the steering for a report from the engine, and sends it unless there is nothing to apply or lift.
func (c *Collector) steer(f *feed, process *peer, report *probewire.Report) {
	n := LocalWorker{Slot: process.slot, Owner: f.owner, PID: process.pid, Folder: process.folder}
	for _, id := range report.HelperThreads {
		n.Helpers = append(n.Helpers, int(id))
	}
	steered := false
	for _, e := range report.Executors {
		r := e.GetRealtime()
		steered = steered || r.GetGranted() || r.GetProfiling()
		if e.ThreadId != nil {
			n.Threads = append(n.Threads, Thread{int(e.FirstTask), int(*e.ThreadId), r.GetWoken(), r.GetGranted()})
		}
	}
	s := &Steering{Silent: true}
	if c.options.Steer != nil {
		s = cmp.Or(c.options.Steer(n), s)
	}
	// What a probe says of these is never believed.
	report.HelpersInForce = encodeScheduling(s.Helpers)
	report.Allotment = nil
	report.Throttled = nil
	if a := s.Allotment; a != (instrumentation.Allotment{}) {
		report.Allotment = &probewire.Allotment{Cap: a.Cap, Weight: a.Weight, Cause: strings.ToValidUTF8(a.Cause, "")}
	}
	if total, known := s.Throttled.Get(); known {
		report.Throttled = new(int64(total))
	}
	for _, e := range report.Executors {
		if inForce := encodeScheduling(s.InForce[int(e.FirstTask)]); e.Realtime != nil {
			e.Realtime.InForce = inForce
		} else if inForce != nil {
			e.Realtime = &probewire.Realtime{InForce: inForce}
		}
	}
	if !s.Silent && (steered || s.Profile || len(s.Grants) > 0 || s.restricts() || f.lastSteering.restricts()) {
		f.sendSteering(s)
	}
}

// releaseControls ends timing contracts and flow limits at once.
// The probe goes on parking, since priorities may outlast this moment.
func (f *feed) releaseControls() {
	if f.lastSteering != nil {
		s := &Steering{Grants: map[int]Grant{}}
		for task, g := range f.lastSteering.Grants {
			s.Grants[task] = Grant{Share: g.Share}
		}
		f.sendSteering(s)
	}
}

// sendSteering ignores failures, since the next report gets a fresh answer.
func (f *feed) sendSteering(s *Steering) {
	f.lastSteering = s
	steering := &probewire.Steering{Serial: time.Now().UnixNano(), Profile: s.Profile}
	for task, g := range s.Grants {
		grant := &probewire.Grant{FirstTask: int32(task), Share: int64(g.Share * 1e6)}
		if t := g.Timing; t != nil {
			grant.Terms = &probewire.Terms{
				Periodic: t.Release == instrumentation.Periodic,
				Period:   int64(t.Gap()),
				Jitter:   int64(t.Jitter),
				Cost:     int64(t.Cost),
				Deadline: int64(t.Deadline),
			}
		}
		steering.Grants = append(steering.Grants, grant)
	}
	for _, l := range s.ActiveTasks {
		active := &probewire.Lanes{FirstTask: int32(l.FirstTask), LastTask: int32(l.LastTask), Width: int32(l.Width)}
		for _, task := range l.Active {
			active.Active = append(active.Active, int32(task))
		}
		steering.Lanes = append(steering.Lanes, active)
	}
	for task, intake := range s.Intakes {
		steering.Intakes = append(steering.Intakes, &probewire.Intake{
			FirstTask: int32(task),
			Rate:      int64(math.Ceil(intake.Rate * rateUnit)),
			InFlight:  int64(intake.InFlight),
		})
	}
	if command, err := proto.Marshal(&probewire.Command{Steering: steering}); err == nil && len(command) <= maxCommand {
		_ = f.steering(command)
	}
}

func encodeScheduling(s instrumentation.Scheduling) *probewire.Scheduling {
	if s == (instrumentation.Scheduling{}) {
		return nil
	}
	out := &probewire.Scheduling{
		SchedulingClass: string(s.Class),
		Priority:        int32(s.Priority),
		Cause:           strings.ToValidUTF8(s.Cause, ""),
	}
	if cpu, pinned := s.CPU.Get(); pinned {
		out.Cpu = new(int64(cpu))
	}
	return out
}

func decodeScheduling(s *probewire.Scheduling) instrumentation.Scheduling {
	if s == nil {
		return instrumentation.Scheduling{}
	}
	return instrumentation.Scheduling{
		Class:    instrumentation.SchedulingClass(s.SchedulingClass),
		Priority: int(s.Priority),
		CPU:      optional[int](s.Cpu),
		Cause:    s.Cause,
	}
}

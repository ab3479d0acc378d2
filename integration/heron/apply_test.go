package heron

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/standin"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/plugins/engine"
)

func isDryRun(r *http.Request) bool { return r.PostForm.Has("dry_run") }

func isForReal(r *http.Request) bool { return !isDryRun(r) }

func TestAnUpdateIsOneCallAfterItsDryRun(t *testing.T) {
	const path = "/api/v1/topologies/local/operator/default/wc%20a&b=c%2Fd%3F%2541+%C3%A9/update "
	three := instrumentation.Target{Knob: instrumentation.Workers, From: 1, To: 3}
	for form, targets := range map[string][]instrumentation.Target{
		"component_parallelism=count%3A4&component_parallelism=split%3A2": {grow("split", 2), grow("count", 4)},
		"container_number=3": {three},
		"RUNTIME_MANAGER_CONTAINER_NUMBER_KEY=3&component_parallelism=split%3A2": {grow("split", 2), three},
	} {
		t.Run(form, func(t *testing.T) {
			c := newCluster(t, standin.Options{})
			c.after(0)
			c.send(targets...)
			same(t, "requests", c.API.Requests(), []string{path + form + "&dry_run=true", path + form})
			same(t, "phase before the Tracker has changed", c.after(0).Phase, instrumentation.Restarting)
			if last := targets[len(targets)-1]; last.Knob == instrumentation.Workers {
				same(t, "containers", len(c.after(time.Minute).Workers), 3)
			}
		})
	}
}

func TestEachFaultOfTheAPIServerHasItsCause(t *testing.T) {
	for cause, fault := range standin.Faults() {
		t.Run(cause, func(t *testing.T) {
			c := newCluster(t, standin.Options{}, impatientFor(cause))
			c.after(0)
			c.API.Break(standin.OnlyIf(isDryRun, fault))
			err := c.apply(grow("split", 2))
			mentions(t, err, "the dry run failed: the API server at "+c.API.URL, cause)
			same(t, "whether a dry run leaves doubt", errors.Is(err, engine.ErrOutcomeUnknown), false)
			same(t, "requests", len(c.API.Requests()), 1)

			c.API.Break(standin.OnlyIf(isForReal, fault))
			same(t, "whether the update does", errors.Is(c.apply(grow("split", 2)), engine.ErrOutcomeUnknown), true)
			c.awaitAnswer()
			got := c.after(time.Minute)
			mentions(t, got.Notes, cause)
			same(t, "phase, requests and changes",
				fmt.Sprint(got.Phase, len(c.API.Requests()), c.Changes()), "running2 []")
		})
	}
}

func TestAnUpdateThatIsNeverAnsweredShowsInThePlan(t *testing.T) {
	c := newCluster(t, standin.Options{})
	c.after(0)
	c.API.Break(standin.OnlyIf(isForReal, standin.LoseReply))
	c.send(grow("split", 2))
	got := c.after(time.Minute)
	same(t, "phase and size", fmt.Sprint(got.Phase, len(got.Component("split").Executors)), "running2")
	same(t, "changes", c.Changes(), []string{"update " + name})
}

func TestARedeployDuringTheDryRunGetsNoUpdate(t *testing.T) {
	c := newCluster(t, standin.Options{})
	c.after(0)
	c.API.Break(func(w http.ResponseWriter, r *http.Request, service http.Handler) {
		c.Redeploy(name)
		service.ServeHTTP(w, r)
	})
	same(t, "error", c.apply(grow("split", 2)), engine.ErrGone)
	same(t, "requests", len(c.API.Requests()), 1)
}

func TestWhatWouldDoHarmIsNeitherOfferedNorSent(t *testing.T) {
	restart := instrumentation.Target{Knob: instrumentation.Restart, Subject: "container_1", To: 1}
	for what, test := range map[string]struct {
		standin.Options
		kubernetes *bool
		target     instrumentation.Target
		cause      string
	}{
		"Kubernetes by its signs": {standin.Options{Kubernetes: true}, nil, restart, "deletes every pod"},
		"though it is denied":     {standin.Options{Kubernetes: true}, new(false), restart, "deletes every pod"},
		"or by the operator":      {standin.Options{}, new(true), restart, "deletes every pod"},
		"a plan for a library": {
			standin.Options{Kubernetes: true},
			nil,
			instrumentation.Target{Knob: instrumentation.Placement, Subject: "split#2", To: 1},
			"does not run as a service",
		},
		"state that goes by task": {
			standin.Options{Config: map[string]any{"topology.reliability.mode": "EFFECTIVELY_ONCE"}},
			nil,
			grow("split", 2),
			"orphan",
		},
		"a setting, which is lost": {
			standin.Options{},
			nil,
			instrumentation.Target{Knob: instrumentation.Setting, Subject: "topology.max.spout.pending", To: 5},
			`no knob "setting"`,
		},
	} {
		t.Run(what, func(t *testing.T) {
			c := newCluster(t, test.Options, func(o *Options) { o.Kubernetes = test.kubernetes })
			same(t, "whether it is offered", slices.Contains(c.after(0).Knobs, test.target.Knob), false)
			mentions(t, c.apply(test.target), test.cause)
			same(t, "requests", len(c.API.Requests())+len(c.Scheduler.Requests()), 0)
		})
	}
}

func TestAnUnknownLibrarySchedulerMayBeKubernetes(t *testing.T) {
	mentions(t, Options{}.whyNoRestart(&layout{}), "set engine.heron.kubernetes to false")
	same(t, "once it is known not to be", Options{Kubernetes: new(false)}.whyNoRestart(&layout{}), "")
}

func TestAPlacementIsSentAsAPackingPlan(t *testing.T) {
	spread := standin.WordCount(name, 500)
	spread.Workers = 3
	c := newCluster(t, standin.Options{Topologies: []sim.Topology{spread}})
	first := c.after(0).WorkerOf("source#1").Node
	c.send(instrumentation.Target{Knob: instrumentation.Placement, Subject: "source#1", To: 1, Node: first},
		instrumentation.Target{Knob: instrumentation.Placement, Subject: "count#3", To: 1, Node: first})
	got := c.after(time.Minute)
	same(t, "containers",
		fmt.Sprint(got.WorkerOf("count#3").ID, got.WorkerOf("split#2").ID, len(got.Workers)), "container_1container_22")
	same(t, "changes", c.Changes(), []string{"repack " + name})
}

func TestContainersAreNotOverfilled(t *testing.T) {
	c := newCluster(t, standin.Options{Kubernetes: true})
	same(t, "instances in a container", c.after(0).PerWorker, 3.0)
	err := c.apply(grow("split", 5), instrumentation.Target{Knob: instrumentation.Workers, From: 1, To: 2})
	if err == nil || !strings.Contains(err.Error(), "7 instances do not fit into 2") {
		t.Errorf("got %v", err)
	}
	same(t, "requests", len(c.API.Requests()), 0)
}

func TestContainersThatWereAddedCanBeTakenAway(t *testing.T) {
	c := newCluster(t, standin.Options{Kubernetes: true})
	c.after(0)
	c.send(instrumentation.Target{Knob: instrumentation.Workers, From: 1, To: 3})
	c.Advance(time.Minute)
	c.awaitAnswer()
	c.after(0)
	c.send(instrumentation.Target{Knob: instrumentation.Workers, From: 3, To: 1})
	same(t, "containers", len(c.after(time.Minute).Workers), 1)
}

func TestAnUpdateKeepsTheFingerprint(t *testing.T) {
	c := newCluster(t, standin.Options{})
	before := c.after(0).Fingerprint
	j := c.engine.own.jobs[name]
	j.noteStarts(&layout{Address: j.Address, id: j.id})
	same(t, "while there is no physical plan", j.describe(c.engine.options, nil, c.Now()).Fingerprint, before)
}

func TestATopologyOutlastsATrackerThatStarts(t *testing.T) {
	c := newCluster(t, standin.Options{})
	id := c.after(0).ID
	c.Tracker.Break(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/info") {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write([]byte("{}"))
	})
	for range 2 {
		got := c.after(50 * time.Second)
		same(t, "ID and phase", fmt.Sprint(got.ID, got.Phase), fmt.Sprint(id, instrumentation.Unreadable))
	}
	c.Advance(10 * time.Second)
	if snapshot, err := c.engine.Observe(t.Context()); err != nil || len(snapshot.Topologies) > 0 {
		t.Errorf("after a minute: %+v, %v", snapshot, err)
	}
}

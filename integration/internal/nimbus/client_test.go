package nimbus_test

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
)

const (
	id, name = "words-1-1700000000", "words"
	// A test that waits out the patient timeout is a test that hangs.
	patient = time.Hour
	brief   = 500 * time.Millisecond
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func words() nimbustest.Topology {
	from := func(stream string) nimbus.Stream { return nimbus.Stream{Component: "source", Name: stream} }
	counts := func(n int64) map[nimbus.Window]map[string]int64 {
		return map[nimbus.Window]map[string]int64{nimbus.AllTime: {"a": n}, nimbus.TenMinutes: {"a": n / 2}}
	}
	inputs := func(n int64) map[nimbus.Window]map[nimbus.Stream]int64 {
		return map[nimbus.Window]map[nimbus.Stream]int64{nimbus.AllTime: {from("a"): n, from("b"): n + 1}}
	}
	return nimbustest.Topology{
		Settings: map[string]any{"topology.workers": 2.0, "hooks": []any{"a.B"}},
		Info: nimbus.Info{
			ID: id, Name: name, Status: nimbus.Active, SchedulerStatus: "placed", Uptime: time.Minute,
			Executors: []nimbus.Executor{
				{
					Component: "count",
					FirstTask: 1,
					LastTask:  3,
					Host:      "h",
					Port:      6700,
					Uptime:    9 * time.Second,
					Stats: &nimbus.Stats{
						Emitted: counts(10), Transferred: counts(20), Rate: 20,
						Bolt: &nimbus.BoltStats{
							Acked:    inputs(1),
							Failed:   inputs(3),
							Executed: inputs(5),
							ProcessMillis: map[nimbus.Window]map[nimbus.Stream]float64{
								nimbus.AllTime: {from("a"): 1.5},
							},
							ExecuteMillis: map[nimbus.Window]map[nimbus.Stream]float64{
								nimbus.AllTime: {from("a"): 2.5},
							},
						},
					},
				},
				{Component: "count", FirstTask: 4, LastTask: 5, Host: "h", Port: 6701},
				{Component: "source", FirstTask: 6, LastTask: 6, Host: "h", Port: 6701, Stats: &nimbus.Stats{
					Spout: &nimbus.SpoutStats{
						Acked: counts(30), Failed: counts(40),
						CompleteMillis: map[nimbus.Window]map[string]float64{nimbus.AllTime: {"a": 7}},
					},
				}},
			},
		},
		Definition: nimbus.Definition{
			Spouts: map[string]nimbus.Component{"source": {
				Code:    nimbus.Code{Class: "org.example.Source"},
				Outputs: map[string]nimbus.Output{"a": {Fields: []string{"word"}, Direct: true}},
			}},
			Bolts: map[string]nimbus.Component{
				"script": {Code: nimbus.Code{Shell: &nimbus.Shell{Command: "python3", Script: "split.py"}}},
				"count": {
					Code: nimbus.Code{Serialized: []byte{0xac, 0xed, 0, 5}}, Hint: 2,
					Settings: map[string]any{"topology.tasks": 5.0},
					Inputs: []nimbus.Input{
						{Stream: from("a"), Grouping: nimbus.GroupingFields, Fields: []string{"word"}},
						{Stream: from("b"), Grouping: nimbus.GroupingGlobal},
						{Stream: from("c"), Grouping: nimbus.GroupingShuffle},
						{Stream: from("d"), Grouping: nimbus.GroupingLocalOrShuffle},
						{Stream: from("e"), Grouping: nimbus.GroupingAll},
						{Stream: from("f"), Grouping: nimbus.GroupingNone},
						{Stream: from("g"), Grouping: nimbus.GroupingDirect},
						{Stream: from("h"), Grouping: nimbus.GroupingCustom},
						{Stream: from("i"), Grouping: nimbus.GroupingUnknown},
					},
				},
			},
		},
	}
}

func start(t *testing.T) *nimbustest.Server {
	s := nimbustest.Start(t)
	s.Update(func(state *nimbustest.State) { state.Topologies = []nimbustest.Topology{words()} })
	return s
}

func connect(t *testing.T, timeout time.Duration, seeds ...string) *nimbus.Client {
	c := nimbus.New(nimbus.Options{Seeds: seeds, Timeout: timeout, Rate: 1e6})
	t.Cleanup(func() { c.Close() })
	return c
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	if strings.ContainsAny(err.Error(), "\r\n") {
		t.Errorf("error %q is not one line", err)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
}

func awaitCall(t *testing.T, s *nimbustest.Server, method nimbustest.Method) {
	t.Helper()
	tick, deadline := time.Tick(time.Millisecond), time.After(time.Minute)
	for s.Calls(method) == 0 {
		select {
		case <-tick:
		case <-deadline:
			t.Fatalf("%s was never called", method)
		}
	}
}

func TestReads(t *testing.T) {
	s, want := start(t), words()
	supervisors := []nimbus.Supervisor{
		{ID: "s1", Host: "h", Slots: 4, UsedSlots: 2, Resources: map[string]float64{"cpu": 400}, Blacklisted: true},
	}
	var nimbuses []nimbus.Nimbus
	s.Update(func(state *nimbustest.State) {
		state.Supervisors, state.Settings = supervisors, map[string]any{"a.b": true}
		state.Nimbuses[0].TLSPort = 6628
		nimbuses = state.Nimbuses
		e := state.Topologies[0].Info.Executors
		e[0], e[2] = e[2], e[0]
	})
	c := connect(t, patient, s.Addr())

	cluster, err := c.Cluster(t.Context())
	must(t, err)
	same(
		t,
		"cluster",
		cluster,
		nimbus.Cluster{Nimbuses: nimbuses, Supervisors: supervisors, Topologies: []nimbus.Topology{
			{
				ID:              id,
				Name:            name,
				Status:          nimbus.Active,
				SchedulerStatus: "placed",
				Tasks:           6,
				Executors:       3,
				Workers:         2,
				Uptime:          time.Minute,
			},
		}},
	)
	settings, err := c.Settings(t.Context())
	must(t, err)
	same(t, "settings", settings, map[string]any{"a.b": true})
	info, err := c.Info(t.Context(), id)
	must(t, err)
	same(t, "info", info, want.Info)
	definition, err := c.Definition(t.Context(), id)
	must(t, err)
	same(t, "definition", definition, want.Definition)
	settings, err = c.TopologySettings(t.Context(), id)
	must(t, err)
	same(t, "topology settings", settings, want.Settings)
}

func TestReplyAboveThriftsDefaultFrameSize(t *testing.T) {
	s, code := start(t), bytes.Repeat([]byte("weir"), 5<<20)
	s.Update(func(state *nimbustest.State) {
		state.Topologies[0].Definition.Bolts["big"] = nimbus.Component{Code: nimbus.Code{Serialized: code}}
	})
	d, err := connect(t, patient, s.Addr()).Definition(t.Context(), id)
	must(t, err)
	if !bytes.Equal(d.Bolts["big"].Code.Serialized, code) {
		t.Error("the component's code was damaged")
	}
}

func TestMissingTopology(t *testing.T) {
	c := connect(t, patient, start(t).Addr())
	_, info := c.Info(t.Context(), "other")
	_, definition := c.Definition(t.Context(), "other")
	_, settings := c.TopologySettings(t.Context(), "other")
	for _, err := range []error{
		info, definition, settings, c.Rebalance(t.Context(), "other", nimbus.Rebalance{}, nil),
	} {
		if !errors.Is(err, nimbus.ErrNotAlive) {
			t.Errorf("got %v, want ErrNotAlive", err)
		}
	}
}

func TestReadIsRetriedOnce(t *testing.T) {
	t.Parallel()
	for cause, fault := range map[string]nimbustest.Fault{
		"closed the connection": nimbustest.LoseReply,
		"no answer within":      nimbustest.Hang,
		"nimbus.log":            nimbustest.Untyped,
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			s := start(t)
			c := connect(t, 2*brief, s.Addr())
			s.FailNext(nimbustest.MethodInfo, fault, fault, fault)
			_, err := c.Info(t.Context(), id)
			wantError(t, err, s.Addr(), cause)
			same(t, "calls", s.Calls(nimbustest.MethodInfo), 2)
			_, err = c.Info(t.Context(), id)
			must(t, err)
		})
	}
}

func TestDeniedReadIsNotRetried(t *testing.T) {
	s := start(t)
	s.FailNext(nimbustest.MethodInfo, nimbustest.Deny)
	_, err := connect(t, patient, s.Addr()).Info(t.Context(), id)
	wantError(t, err, s.Addr(), "not authorized: getTopologyInfoWithOpts is not authorized")
}

func TestHungCallBlocksNoOtherAndCanBeEnded(t *testing.T) {
	for _, by := range []string{"context canceled", "client is closed"} {
		t.Run(by, func(t *testing.T) {
			s := start(t)
			c := connect(t, patient, s.Addr())
			s.FailNext(nimbustest.MethodInfo, nimbustest.Hang)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			result := make(chan error)
			go func() {
				_, err := c.Info(ctx, id)
				result <- err
			}()
			awaitCall(t, s, nimbustest.MethodInfo)
			_, err := c.Cluster(ctx)
			must(t, err)

			if by == "context canceled" {
				cancel()
			} else {
				must(t, c.Close())
			}
			wantError(t, <-result, by)
			_, err = c.Cluster(ctx)
			wantError(t, err, by)
			same(t, "is context.Canceled", errors.Is(err, context.Canceled), by == "context canceled")
		})
	}
}

func TestConcurrentCalls(t *testing.T) {
	c := connect(t, patient, start(t).Addr())
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			for range 10 {
				if info, err := c.Info(t.Context(), id); err != nil || info.Name != name {
					t.Errorf("got %q, %v", info.Name, err)
				}
			}
		})
	}
	callers.Wait()
}

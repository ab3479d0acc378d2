package storm

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
	"github.com/weir-sidecar/weir/plugins/engine"
)

var pendingResubmit = engine.PendingResubmit{
	Name: "words", ID: topologyID,
	Targets: []instrumentation.Target{spares("split", 1, 16), spares("", 0, 2)},
	Sizes:   engine.Submission{Executors: map[string]int{"words": 1, "split": 1, "count": 1}, Workers: 2},
}

// ordinaryJob was submitted with one worker and no spare task, and has been rebalanced to two workers.
func ordinaryJob() nimbustest.Topology {
	keyed := nimbus.Input{
		Stream: nimbus.Stream{Component: "split", Name: "default"}, Grouping: nimbus.GroupingFields,
		Fields: []string{"word"},
	}
	return nimbustest.Topology{
		Info: nimbus.Info{ID: topologyID, Name: "words", Executors: []nimbus.Executor{
			{Component: "__acker", FirstTask: 1, LastTask: 1, Host: host, Port: 6700},
			{Component: "count", FirstTask: 2, LastTask: 2, Host: host, Port: 6701},
			{Component: "split", FirstTask: 3, LastTask: 3, Host: host, Port: 6701},
			{Component: "words", FirstTask: 4, LastTask: 4, Host: host, Port: 6700},
		}},
		Definition: nimbus.Definition{
			Spouts: map[string]nimbus.Component{"words": kafkaSpoutWith("UNCOMMITTED_EARLIEST", "g")},
			Bolts: map[string]nimbus.Component{
				"split":   component(1, "Split", input("words", "default", nimbus.GroupingShuffle)),
				"count":   component(1, "Count", keyed),
				"__acker": component(1, "Acker", input("count", "__ack_ack", nimbus.GroupingShuffle)),
			},
		},
		Settings: map[string]any{
			"topology.workers": 1, "db.password": "hunter2", "weir.spare.tasks": 24,
			"topology.kryo.register": map[string]any{"app.Plain": nil, "app.Order": "app.OrderSerializer"},
			"topology.users":         []any{nil, "ann"},
			"topology.metrics.reporters": []any{
				map[string]any{"class": "own"}, map[string]any{"class": "of Nimbus"},
			},
			"storm.topology.metrics.system.reporters": []any{map[string]any{"class": "of Nimbus"}},
		},
		Jar:            []byte(strings.Repeat("the jar ", 100)),
		DependencyJars: []string{"dep-lib.jar"},
	}
}

// resubmittable is a cluster whose fake Nimbus does a round of its own work whenever the test says so.
type resubmittable struct {
	*cluster
	stateDir string
	// starts says whether a new topology's workers come up.
	starts func(nimbustest.Topology) bool
}

func newResubmittable(t *testing.T, starts func(nimbustest.Topology) bool) *resubmittable {
	c := &resubmittable{
		cluster:  newCluster(t, installed(map[string]any{"storm.scheduler": schedulerClass})),
		stateDir: t.TempDir(), starts: starts,
	}
	c.server.Update(func(s *nimbustest.State) {
		s.Topologies, s.Dependencies = []nimbustest.Topology{ordinaryJob()}, map[string][]byte{"dep-lib.jar": {1, 2}}
		s.Validate = install
	})
	c.restart()
	return c
}

// install leaves the marks that the installer does.
func install(t *nimbustest.Topology) error {
	if isChanged(*t) {
		t.Settings[hooksKey], t.Settings[spareStartedKey] = []string{hookClass}, t.Settings[spareComponentsKey]
	}
	return nil
}

func isChanged(t nimbustest.Topology) bool { return t.Settings[probeEnabledKey] == true }

func onlyTheOriginal(t nimbustest.Topology) bool { return !isChanged(t) }

// restart is a crash of the sidecar, and its next start.
func (c *resubmittable) restart() {
	must(c.t, c.Close())
	c.Engine = New(Options{Nimbus: []string{c.server.Addr()}, CallsPerSecond: 1e6, StateDir: c.stateDir})
	c.now = func() time.Time { return c.clock }
}

// round lets ten seconds pass, in which Nimbus drops what is killed and starts what is submitted.
func (c *resubmittable) round() {
	c.clock = c.clock.Add(10 * time.Second)
	c.server.Update(func(s *nimbustest.State) {
		for i, t := range slices.Backward(s.Topologies) {
			switch {
			case t.Info.Status == nimbus.Killed:
				s.Removed, s.Topologies = append(s.Removed, t), slices.Delete(s.Topologies, i, i+1)
			case len(t.Info.Executors) == 0:
				s.Topologies[i].Info.Executors = ordinaryJob().Info.Executors
			case c.starts == nil || c.starts(t):
				for n := range t.Info.Executors {
					t.Info.Executors[n].Uptime += 10 * time.Second
					t.Info.Executors[n].Stats = &nimbus.Stats{}
				}
			}
		}
	})
	c.resubmitter.step(c.t.Context())
}

// cleanUp is Nimbus's, some minutes after a kill.
func (c *resubmittable) cleanUp() {
	c.server.Update(func(s *nimbustest.State) {
		for _, t := range s.Removed {
			for _, key := range t.DependencyJars {
				delete(s.Dependencies, key)
			}
		}
		s.Removed = nil
	})
}

func (c *resubmittable) enable() error { return c.apply(pendingResubmit.Targets...) }

func (c *resubmittable) progress() engine.Progress {
	c.snapshot()
	return c.ResubmitProgress(pendingResubmit)
}

// rounds goes on until a condition is met, and returns how many that took.
func (c *resubmittable) rounds(until func() bool) (n int) {
	c.t.Helper()
	for ; !until(); n++ {
		if n == 100 {
			c.t.Fatalf("it does not end: %+v", c.resubmitter.all())
		}
		c.round()
	}
	return n
}

func (c *resubmittable) files() (names []string) {
	must(c.t, filepath.WalkDir(c.stateDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, path)
		}
		return err
	}))
	return names
}

func (c *resubmittable) hasNoCopy() bool { return len(c.files()) == 0 }

func (c *resubmittable) isGivenUp() bool { return len(c.resubmitter.warnings()) > 0 }

func (c *resubmittable) listed() (list []nimbustest.Topology) {
	c.server.Update(func(s *nimbustest.State) { list = slices.Clone(s.Topologies) })
	return list
}

func (c *resubmittable) hasSuccessor() bool {
	list := c.listed()
	return len(list) == 1 && list[0].Info.ID != topologyID
}

// wantRunning checks that one topology runs, with the original's jar and, after Nimbus's clean-up, its dependency.
func (c *resubmittable) wantRunning() nimbustest.Topology {
	c.t.Helper()
	c.cleanUp()
	list := c.listed()
	if len(list) != 1 || list[0].Info.Status == nimbus.Killed || len(list[0].DependencyJars) != 1 {
		c.t.Fatalf("topologies: %+v", list)
	}
	same(c.t, "jar", list[0].Jar, ordinaryJob().Jar)
	c.server.Update(func(s *nimbustest.State) {
		same(c.t, "dependency", s.Dependencies[list[0].DependencyJars[0]], []byte{1, 2})
	})
	return list[0]
}

func (c *resubmittable) wantUntouched() {
	c.t.Helper()
	same(c.t, "what runs", c.wantRunning().Info.ID, topologyID)
	same(c.t, "files", c.files(), nil)
}

func TestATopologyIsSubmittedAgainAsItRanWithItsSpares(t *testing.T) {
	c := newResubmittable(t, nil)
	must(t, c.enable())
	same(t, "the kill's wait", c.listed()[0].KillWait, 2*time.Second)
	for _, path := range c.files() {
		file, fileErr := os.Stat(path)
		folder, folderErr := os.Stat(filepath.Dir(path))
		must(t, errors.Join(fileErr, folderErr))
		same(t, "modes of "+path, []fs.FileMode{file.Mode().Perm(), folder.Mode().Perm()}, []fs.FileMode{0o600, 0o700})
	}
	same(t, "files", len(c.files()), 3)

	c.round()
	meanwhile := c.look()
	same(t, "while Nimbus has none", []any{meanwhile.Name, meanwhile.Phase}, []any{"words", instrumentation.Unreadable})
	same(t, "topologies before the old workers have ended", len(c.listed()), 0)
	c.rounds(c.hasSuccessor)
	c.round()
	err := c.Apply(t.Context(), engine.Change{Topology: c.look().ID, Targets: []instrumentation.Target{workersTo(3)}})
	if !errors.Is(err, engine.ErrOutdated) || c.hasNoCopy() || c.progress().Outcome == engine.Observed {
		t.Errorf(
			"before it runs: a resize gets %v, the files are %v, the progress is %+v",
			err,
			c.files(),
			c.progress(),
		)
	}

	c.rounds(c.hasNoCopy)
	same(t, "outcome", c.progress().Outcome, engine.Observed)
	running := c.wantRunning()
	want := map[string]any{
		"topology.workers": 2.0, "db.password": "hunter2", "weir.spare.tasks": 0.0,
		"topology.kryo.register":     []any{map[string]any{"app.Order": "app.OrderSerializer"}, "app.Plain"},
		"topology.users":             []any{"ann"},
		"topology.metrics.reporters": []any{map[string]any{"class": "own"}},
		spareExecutorsKey:            16.0, spareComponentsKey: []any{"split"}, extraWorkersKey: 2.0,
	}
	got := maps.Clone(running.Settings)
	maps.DeleteFunc(got, func(key string, _ any) bool { return want[key] == nil })
	same(t, "settings", got, want)
	same(t, "the executors of split", running.Definition.Bolts["split"].Settings[spareExecutorsKey], any(16.0))
	same(t, "the spout", running.Definition.Spouts["words"].Code, ordinaryJob().Definition.Spouts["words"].Code)
}

func TestACrashAtAnyStepEndsAsWithoutIt(t *testing.T) {
	for name, way := range map[string]struct {
		starts  func(nimbustest.Topology) bool
		outcome engine.Outcome
		kills   int
	}{
		"finished": {nil, engine.Observed, 1},
		"restored": {onlyTheOriginal, engine.NotCarriedOut, 2},
	} {
		undisturbed := newResubmittable(t, way.starts)
		must(t, undisturbed.enable())
		for crashAfter := range undisturbed.rounds(undisturbed.hasNoCopy) {
			c := newResubmittable(t, way.starts)
			must(t, c.enable())
			for range crashAfter {
				c.round()
			}
			c.restart()
			// Only the local copy is left to go by.
			c.cleanUp()
			c.rounds(c.hasNoCopy)
			got := []any{c.progress().Outcome, c.server.Calls(nimbustest.MethodKill), isChanged(c.wantRunning())}
			if !slices.Equal(got, []any{way.outcome, way.kills, way.starts == nil}) {
				t.Errorf("%s, with a crash after %d rounds: outcome, kills and change are %v", name, crashAfter, got)
			}
		}
	}
}

func TestACrashBeforeTheKillLeavesTheTopologyAlone(t *testing.T) {
	for name, interrupt := range map[string]func(*localCopy) error{
		"while copying": func(c *localCopy) error { return os.Remove(c.path(recordFile)) },
		"after copying": func(*localCopy) error { return nil },
	} {
		c := newResubmittable(t, nil)
		taken, err := takeCopy(t.Context(), c.resubmitter.client, c.resubmitter.root, pendingResubmit, c.clock)
		must(t, err)
		must(t, interrupt(taken))
		c.restart()
		c.rounds(c.hasNoCopy)
		c.wantUntouched()
		progress := c.progress()
		same(t, name, []any{progress.Outcome, progress.Harmless}, []any{engine.NotReceived, true})
	}
}

func TestALostRequestOrReplyIsSettledByLooking(t *testing.T) {
	c := newResubmittable(t, nil)
	c.server.FailNext(nimbustest.MethodKill, nimbustest.LoseRequest, nimbustest.LoseReply)
	for _, killed := range []bool{false, true} {
		if err := c.enable(); !errors.Is(err, engine.ErrOutcomeUnknown) {
			t.Fatalf("got %v", err)
		}
		if killed {
			c.server.FailNext(nimbustest.MethodSubmit, nimbustest.LoseReply)
		}
		c.rounds(c.hasNoCopy)
		same(t, "changed", isChanged(c.wantRunning()), killed)
	}
	same(t, "checks and submits", c.server.Calls(nimbustest.MethodSubmit), 2+2+1)
}

func TestNothingIsKilledUnlessItCouldBeSubmittedAgain(t *testing.T) {
	rejecting := func(which func(nimbustest.Topology) bool) func(*resubmittable) {
		return func(c *resubmittable) { c.reject(which) }
	}
	for says, spoil := range map[string]func(*resubmittable){
		"left running, as it could not": rejecting(onlyTheOriginal),
		"no such topologies here":       rejecting(isChanged),
		"beginFileUpload is not authorized": func(c *resubmittable) {
			c.server.FailNext(nimbustest.MethodBeginFileUpload, nimbustest.Deny)
		},
		"getUserTopology is not authorized": func(c *resubmittable) {
			c.server.FailNext(nimbustest.MethodUserTopology, nimbustest.Deny)
		},
		"killTopologyWithOpts is not authorized": func(c *resubmittable) {
			c.server.FailNext(nimbustest.MethodKill, nimbustest.Deny)
		},
		"max_buffer_size": func(c *resubmittable) {
			c.server.FailNext(nimbustest.MethodSubmit, nimbustest.LoseRequest)
		},
		"keep a copy of it": func(c *resubmittable) {
			c.resubmitter.root = filepath.Join(os.DevNull, "resubmit")
		},
	} {
		c := newResubmittable(t, nil)
		spoil(c)
		c.wantRefused(says, pendingResubmit.Targets...)
		c.wantUntouched()
	}

	c := newResubmittable(t, nil)
	c.wantRefused("split has 1 executors where it had 3", spares("split", 3, 16))
	deposed := errors.New("deposed")
	err := c.Apply(t.Context(), engine.Change{
		Topology: topologyID, Targets: pendingResubmit.Targets, Confirm: func(context.Context) error { return deposed },
	})
	if !errors.Is(err, deposed) {
		t.Errorf("a leader that is deposed gets %v", err)
	}
	c.wantUntouched()

	c.server.Update(func(s *nimbustest.State) {
		s.Supervisors[0].UsedSlots = s.Supervisors[0].Slots
		s.Topologies = append(s.Topologies, nimbustest.Topology{Info: nimbus.Info{ID: "waiting-1", Name: "waiting"}})
	})
	c.wantRefused("could take its slots", pendingResubmit.Targets...)
}

func (c *resubmittable) reject(which func(nimbustest.Topology) bool) {
	c.server.Update(func(s *nimbustest.State) {
		s.Validate = func(t *nimbustest.Topology) error {
			if which(*t) {
				return errors.New("no such topologies here")
			}
			return install(t)
		}
	})
}

func TestTheOriginalIsRestoredWithTheCause(t *testing.T) {
	crashTwice := func(c *resubmittable) {
		c.rounds(c.hasSuccessor)
		for range 2 {
			trace := "java.lang.OutOfMemoryError\n\t" + fatalFrame + "Utils.java)"
			c.change(func(t *nimbustest.Topology) {
				t.Failures = map[string]nimbus.Failure{"split": {At: c.clock, Host: host, Port: 6700, Trace: trace}}
			})
			c.round()
		}
	}
	for says, spoil := range map[string]func(*resubmittable){
		"its workers were not up and working within 3m40s":      func(*resubmittable) {},
		"a worker crashed twice, of java.lang.OutOfMemoryError": crashTwice,
		"no such topologies here":                               func(c *resubmittable) { c.reject(isChanged) },
		"could not be submitted": func(c *resubmittable) {
			c.server.FailNext(nimbustest.MethodSubmit, nimbustest.Untyped, nimbustest.Untyped, nimbustest.Untyped)
		},
	} {
		c := newResubmittable(t, onlyTheOriginal)
		must(t, c.enable())
		spoil(c)
		c.rounds(c.hasNoCopy)
		wantParts(t, c.progress().Text, "The original runs again", says)
		running := c.wantRunning()
		same(
			t,
			"settings",
			[]any{
				running.Settings[probeEnabledKey],
				running.Settings[spareExecutorsKey],
				running.Settings["topology.workers"],
			},
			[]any{false, 0.0, 2.0},
		)
		same(t, "the executors of split", running.Definition.Bolts["split"].Settings[spareExecutorsKey], nil)
	}
}

func TestWhatSomeoneElseDoesMeanwhileStands(t *testing.T) {
	c := newResubmittable(t, nil)
	must(t, c.enable())
	c.rounds(c.hasSuccessor)
	c.round()
	c.change(func(t *nimbustest.Topology) { t.Info.Status = nimbus.Killed })
	c.restart()
	c.rounds(c.isGivenUp)
	c.round()
	wantParts(t, c.progress().Text, "Someone else killed it", c.stateDir)
	same(t, "topologies after a kill", len(c.listed())+len(c.snapshot().Topologies), 0)

	c = newResubmittable(t, nil)
	must(t, c.enable())
	c.round()
	c.server.Update(func(s *nimbustest.State) {
		s.Topologies = []nimbustest.Topology{ordinaryJob()}
		s.Topologies[0].Info.ID = "words-2"
	})
	c.rounds(c.hasNoCopy)
	same(t, "after a redeploy", []any{c.progress().Text, c.listed()[0].Info.ID}, []any{replacedByAnother, "words-2"})
}

func TestACopyIsKeptWhileNothingRuns(t *testing.T) {
	c := newResubmittable(t, func(nimbustest.Topology) bool { return false })
	must(t, c.enable())
	c.rounds(c.isGivenUp)
	wantParts(t, c.progress().Text, "The original was submitted again", "Its copy stays in")
	c.starts = nil
	c.rounds(c.hasNoCopy)
	same(t, "changed", isChanged(c.wantRunning()), false)

	c = newResubmittable(t, nil)
	must(t, c.enable())
	c.clock = c.clock.Add(copyLifetime)
	c.restart()
	c.rounds(c.isGivenUp)
	wantParts(t, strings.Join(c.Warnings(), " "), "The resubmit of words was given up", "within a day")
	same(t, "topologies and files", []int{len(c.listed()), len(c.files())}, []int{0, 3})
}

func TestASidecarThatComesBackLateKillsNothing(t *testing.T) {
	c := newResubmittable(t, onlyTheOriginal)
	must(t, c.enable())
	c.rounds(c.hasSuccessor)
	c.clock = c.clock.Add(copyLifetime)
	c.restart()
	c.rounds(c.isGivenUp)
	wantParts(t, c.progress().Text, "too late to restore")
	c.starts = nil
	c.rounds(c.hasNoCopy)
	same(t, "outcome", c.progress().Outcome, engine.Observed)
	same(t, "kills", c.server.Calls(nimbustest.MethodKill), 1)
}

func TestADamagedCopyIsReportedAndKept(t *testing.T) {
	c := newResubmittable(t, nil)
	must(t, c.enable())
	record := c.resubmitter.jobs[topologyID].path(recordFile)
	must(t, os.WriteFile(record, []byte(`{"settings": hunter2`), 0o600))
	c.restart()
	c.round()
	same(t, "warnings", c.resubmitter.warnings(),
		[]string{"A resubmit cannot be finished: " + record + " is damaged, or of a newer version."})
	same(t, "files", len(c.files()), 3)
}

func TestALeaderOnAnotherHostFinishesFromWhatNimbusStillHas(t *testing.T) {
	for _, isLate := range []bool{false, true} {
		c := newResubmittable(t, nil)
		c.resubmitter.adopt(pendingResubmit)
		c.round()
		c.wantUntouched()
		must(t, c.enable())
		c.round()
		if isLate {
			c.cleanUp()
		}
		firstHost := c.stateDir
		c.stateDir = t.TempDir()
		c.restart()
		c.snapshot()
		c.AdoptResubmit(pendingResubmit)
		c.round()
		if isLate {
			wantParts(t, c.progress().Text, "The sidecar that sent the kill has a copy")
			c.stateDir = firstHost
			c.restart()
		}
		c.rounds(c.hasNoCopy)
		same(t, "outcome", c.progress().Outcome, engine.Observed)
		same(t, "workers", c.wantRunning().Settings["topology.workers"], any(2.0))
	}
}

func TestClassesFromAnAttachDoNotHideTheProbeThatNimbusShips(t *testing.T) {
	c := newResubmittable(t, nil)
	c.change(func(topology *nimbustest.Topology) {
		topology.Jar, topology.Settings[sourceKey] = packJar(t, ownEntries), inOwnJar
	})
	must(t, c.enable())
	c.rounds(c.hasNoCopy)
	want := maps.Clone(ownEntries)
	delete(want, "weir/storm/Stale.class")
	same(t, "entries", c.jarEntries(), want)
}

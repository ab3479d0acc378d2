package kafka

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/credentials"
	"github.com/weir-sidecar/weir/plugins/engine"
)

func TestASpoutThatKeepsUpShowsNoSawtooth(t *testing.T) {
	for _, commitEvery := range []int{3, 9} {
		w := newWorld(t, Options{})
		p := w.log("t", 0)
		p.committed = 0
		for cycle := range 40 {
			p.end += 1000
			if cycle%commitEvery == 0 {
				p.committed = p.end - 400
			}
			// A commit has to be seen first, and so does a longer period than the default.
			if r := w.measure(); cycle >= 3 && (commitEvery == 3 || cycle > 3*commitEvery) {
				r.want(t, 100, 0)
			}
		}
	}
}

// "weir advise" looks twice, and so cannot tell a commit of just now from one of 30 s ago.
func TestABacklogThatACommitOfUnknownAgeCouldHideIsUnknown(t *testing.T) {
	for _, test := range []struct {
		committed       int64
		backlog, atMost float64
		notes           []string
	}{
		{committed: 10_000, backlog: 0},
		{committed: 9000, backlog: unknown, notes: []string{"unknown until it is seen to commit"}},
		{committed: 1000, backlog: 10_000 - 3500 - 1000, atMost: 9000},
	} {
		w := newWorld(t, Options{})
		p := w.log("t", 0)
		p.committed, p.end = test.committed, max(test.committed, 9000)
		w.measure()
		offered := float64(10_000-p.end) / 10
		p.end = 10_000
		r := w.measure()
		r.want(t, offered, test.backlog, test.notes...)
		if r.BacklogAtMost.Or(0) != test.atMost {
			t.Errorf("it is at most %v, want %v", r.BacklogAtMost, test.atMost)
		}
	}
}

func TestCommitsShowABacklogThatIsRealAndItsAge(t *testing.T) {
	w := newWorld(t, Options{})
	p := w.log("t", 0)
	var r reading
	for cycle := range int64(301) {
		p.end = 1000 * cycle
		if cycle%3 == 0 {
			p.committed = p.end / 4
		}
		r = w.measure()
	}
	// The commit is held against the poll before it.
	r.want(t, 100, 299_000-75_000)
	if r.BacklogAge != instrumentation.Known(2240*time.Second) ||
		len(w.gauge.watches[spoutID{spout: "spout"}].ledger.logs[partition{"t", 0}].points) > pointsKept {
		t.Errorf("%+v", r)
	}
	// A spout that stops committing does not hide what piles up.
	for range 10 {
		p.end += 1000
		r = w.measure()
	}
	r.want(t, 100, 310_000-3500-75_000)
}

func TestPositionsAreExactAndNeedNoCommit(t *testing.T) {
	w := newWorld(t, Options{})
	w.Topics = []string{"t", "u"}
	w.log("t", 0).end, w.log("u", 0).end = 5000, 0
	w.measure().want(t, unknown, unknown)
	w.log("t", 0).end = 6000
	w.measure().want(t, 100, unknown, `its group "g" has no commit on 1 of 2 partitions`)
	w.log("t", 0).end = 7000
	w.Positions = []engine.Position{{Topic: "t", Next: 1000, Age: time.Second}}
	r := w.measure()
	// It came before the first poll, at what is taken to be the same rate.
	r.want(t, 100, 6900-1000)
	if r.BacklogAge != instrumentation.Known(59*time.Second) || r.Partitions != instrumentation.Known(2) {
		t.Errorf("%+v", r)
	}
	w.Positions[0] = engine.Position{Topic: "t", Next: 6999}
	r = w.measure()
	if r.Backlog != instrumentation.Known(0.0) || r.BacklogAge != instrumentation.Known(time.Duration(0)) {
		t.Errorf("a transaction's marker counts as waiting: %+v", r)
	}
}

func TestPartitionsAndTopicsComeAndGo(t *testing.T) {
	w := newWorld(t, Options{})
	w.Topics, w.Pattern = nil, "t.?"
	*w.log("t", 0) = marks{start: 0, end: 500, committed: 500}
	*w.log("other", 0) = marks{start: 0, end: 9999, committed: 0}
	w.measure()
	*w.log("t", 1) = marks{start: 0, end: 300, committed: 300}
	w.measure().want(t, 30, 0)
	*w.log("t2", 0) = marks{start: 0, end: 1e6, committed: 1e6}
	w.measure()
	if r := w.measure(); r.Partitions != instrumentation.Known(3) || r.Offered != instrumentation.Known(0.0) {
		t.Errorf("an old topic is missed, or taken for a burst: %+v", r)
	}
	*w.log("t", 0) = marks{start: 0, end: 10, committed: 10}
	w.measure().want(t, unknown, unknown)
	w.measure().want(t, 0, 0)
}

func TestRetentionOvertakesTheReader(t *testing.T) {
	w := newWorld(t, Options{})
	*w.log("t", 0), w.Positions = marks{start: 0, end: 1000, committed: -1}, []engine.Position{{Topic: "t", Next: 100}}
	w.measure()
	w.log("t", 0).start = 700
	w.measure().want(t, 0, 300, "at least 600 records were deleted unread")
	w.Positions[0].Next = 1000
	w.measure().want(t, 0, 0, "at least 600 records")
	w.now = w.now.Add(lossShown)
	w.measure().want(t, 0, 0)
}

func TestDemandIsInTuplesWhereASpoutFilters(t *testing.T) {
	w := newWorld(t, Options{})
	w.spout.Executors = []instrumentation.Executor{
		{Reading: &instrumentation.Reading{Window: 10 * time.Second, Out: []instrumentation.Flow{{Rate: 25}}}},
	}
	var r reading
	for cycle := range int64(3) {
		w.log("t", 0).end = 2000 * cycle
		w.Positions = []engine.Position{{Topic: "t", Next: 1000 * cycle}}
		r = w.measure()
	}
	r.want(t, 50, 500)
}

func TestPositionsOfOneHostSayNothingOfTheYield(t *testing.T) {
	w := newWorld(t, Options{})
	w.spout.Executors = []instrumentation.Executor{
		{Reading: &instrumentation.Reading{Window: 10 * time.Second, Out: []instrumentation.Flow{{Rate: 200}}}},
	}
	var r reading
	for cycle := range int64(4) {
		w.log("t", 0).end = 1000 * cycle
		*w.log("t", 1) = marks{start: 0, end: 1000 * cycle, committed: 1000 * cycle}
		w.Positions = []engine.Position{{Topic: "t", Next: 1000 * cycle}}
		r = w.measure()
	}
	r.want(t, 200, 0)
}

func TestWhatCannotBeKnownTakesNothingElseWithIt(t *testing.T) {
	w := newWorld(t, Options{})
	w.spout.Executors = []instrumentation.Executor{
		{Reading: &instrumentation.Reading{Out: []instrumentation.Flow{{Rate: 200}}}},
	}
	w.err = errors.New("firewalled")
	if r := w.measure(); r.Fault != "" {
		t.Errorf("brokers that only the spout reaches count as down: %+v", r)
	}
	*w.log("t", 0), w.err = marks{start: 0, end: 1000, committed: 0}, nil
	w.measure()
	r := w.measure()
	r.want(t, 0, 1000)
	if r.BacklogAge != (instrumentation.Maybe[time.Duration]{}) {
		t.Errorf("an old backlog on a quiet topic has an age: %+v", r)
	}
	w.log("t", 0).end, w.commitErr = 1100, errors.New("not this group")
	w.measure().want(t, 10, unknown, "not this group")
}

func TestAFailureIsUnknownAndNotZero(t *testing.T) {
	w := newWorld(t, Options{})
	*w.log("t", 0) = marks{start: 0, end: 100, committed: 50}
	w.measure()
	for cause, fail := range map[string]func(){
		"denied": func() { w.err = errors.New("denied") }, "left out partition 0": func() { w.log("t", 0).end = -1 },
	} {
		w.measure().want(t, 0, 50)
		fail()
		r := w.measure()
		r.want(t, unknown, unknown, cause)
		if r.Fault == "" || r.Partitions != instrumentation.Known(1) {
			t.Errorf("%+v", r)
		}
		w.err, w.log("t", 0).end = nil, 100
		r = w.measure()
		r.want(t, unknown, unknown)
		if r.Fault == "" {
			t.Error("the fault ends before there are readings")
		}
	}

	w.err = errors.New("denied")
	w.spout.Source = instrumentation.Source{Offered: instrumentation.Known(7.0), Backlog: instrumentation.Known(8.0)}
	if r := w.measure(); r.Fault != "" || r.Offered != instrumentation.Known(7.0) {
		t.Errorf("the spout's own gauge is lost: %+v", r)
	}
}

func TestABrokerThatHangsHoldsNoCycleUp(t *testing.T) {
	w := newWorld(t, Options{Timeout: time.Hour})
	*w.log("t", 0) = marks{start: 0, end: 100, committed: 50}
	w.measure()
	w.stall = make(chan struct{})
	over, cancel := context.WithCancel(t.Context())
	cancel()
	for range 3 {
		w.measureWithin(over).want(t, unknown, unknown, "have not answered in time")
	}
	close(w.stall)
	w.measure().want(t, 0, 50)
}

func TestCredentialsGoOnlyToConfiguredBrokers(t *testing.T) {
	password := filepath.Join(t.TempDir(), "password")
	if err := os.WriteFile(password, []byte("\uFEFFsecret\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	ours := Cluster{
		Brokers: []string{"ours:9093"},
		Aliases: []string{"alias:9092"},
		TLS:     &credentials.TLS{},
		SASL:    &credentials.SASL{Mechanism: "PLAIN", Username: "weir", PasswordFile: password},
	}
	trusted := []settings{
		{
			"bootstrap.servers": "ours:9093",
			"security.protocol": "sasl_ssl",
			"sasl.mechanism":    "PLAIN",
			"sasl.username":     "weir",
			"sasl.password":     "secret",
		},
	}
	for name, c := range map[string]struct {
		engine.Subscription
		onlyConfigured bool
		dialed         []settings
		note           string
	}{
		"beside a stranger": {
			engine.Subscription{Brokers: []string{"theirs:1", "SSL://OURS:9093"}}, true, trusted, "",
		},
		"by an alias": {engine.Subscription{Brokers: []string{"alias:9092"}}, false, trusted, ""},
		"a stranger": {
			engine.Subscription{Brokers: []string{"theirs:1"}},
			false,
			[]settings{{"bootstrap.servers": "theirs:1", "security.protocol": "plaintext"}},
			"",
		},
		"another port, by TLS": {
			engine.Subscription{Brokers: []string{"ours:1"}, Protocol: "SSL"},
			false,
			[]settings{{"bootstrap.servers": "ours:1", "security.protocol": "ssl"}},
			"",
		},
		"a stranger with SASL": {
			engine.Subscription{Brokers: []string{"theirs:1"}, Protocol: "SASL_SSL"}, false, nil, "wants SASL_SSL",
		},
		"without discovery": {engine.Subscription{Brokers: []string{"theirs:1"}}, true, nil, `discovery is off; ` +
			`to allow it, add under kafka.clusters {brokers: ["theirs:1"]}`},
		"in an entry": {
			engine.Subscription{Brokers: []string{"given:1"}, Configured: true},
			true,
			[]settings{{"bootstrap.servers": "given:1", "security.protocol": "plaintext"}},
			"",
		},
		"no address": {engine.Subscription{Brokers: []string{"ours:9093/x"}}, false, nil, "is not HOST:PORT"},
		"refused": {
			engine.Subscription{Brokers: []string{"ours:9093"}, Refusal: "no"}, false, nil, "about spout: no.",
		},
		"no brokers": {engine.Subscription{}, false, nil, "its brokers are not known"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, Options{Clusters: []Cluster{ours}, OnlyConfigured: c.onlyConfigured})
			w.log("t", 0)
			w.Subscription, w.Topics = c.Subscription, []string{"t"}
			r := w.measure()
			r.want(t, unknown, unknown, c.note)
			for _, s := range c.dialed {
				s["group.id"] = "weir"
			}
			if r.Fault != "" || !cmp.Equal(w.dialed, c.dialed) {
				t.Errorf("%+v after dialing %v", r, w.dialed)
			}
		})
	}
}

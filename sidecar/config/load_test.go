package config_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/heron"
	"github.com/weir-sidecar/weir/integration/storm"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/scenario"
)

const minimal = "engine: {storm: {nimbus: localhost}}\n"

var drivers = []engine.Driver{storm.Driver{}, heron.Driver{}, scenario.Driver{}}

func stormOf(c *config.Config) *storm.Config { return c.Engine.Config.(*storm.Config) }

// load reads text as conf/weir.yaml, from a working directory that is not the file's.
func load(t *testing.T, text string, check config.PolicyCheck) (*config.Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := errors.Join(os.Mkdir("conf", 0o700), os.WriteFile("conf/weir.yaml", []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return config.Load("conf/weir.yaml", drivers, check)
}

func mustLoad(t *testing.T, text string) *config.Config {
	t.Helper()
	c, err := load(t, text, nil)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func absolute(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func faultsOf(t *testing.T, err error) []config.Fault {
	t.Helper()
	e, ok := errors.AsType[*config.Error](err)
	if !ok {
		t.Fatalf("got %v, want a *config.Error", err)
	}
	return e.Faults
}

// checkFaults wants one fault for each prefix, which leaves out the file's name.
func checkFaults(t *testing.T, faults []config.Fault, prefixes ...string) {
	t.Helper()
	if len(faults) != len(prefixes) {
		t.Fatalf("got %q, want %q", faults, prefixes)
	}
	for i, f := range faults {
		if !strings.HasPrefix(strings.TrimPrefix(f.String(), "conf/weir.yaml:"), prefixes[i]) {
			t.Errorf("got  %s\nwant %s", f, prefixes[i])
		}
	}
}

func TestDefaults(t *testing.T) {
	c := mustLoad(t, minimal+"topologies: [{match: a}]")
	same(t, c, &config.Config{
		Version: 1,
		Engine: config.Engine{
			Name: "storm",
			Config: &storm.Config{
				Nimbus:      []string{"localhost:6627"},
				Timeout:     5 * time.Second,
				WorkerUsers: []string{"storm"},
			},
		},
		Interval:  10 * time.Second,
		WarmUp:    10 * time.Second,
		StateDir:  absolute(t, "conf/state"),
		Listen:    "127.0.0.1:7070",
		Recording: config.Recording{MaxMB: 100},
		Kafka:     config.Kafka{Discover: true, Timeout: 5 * time.Second},
		Topologies: []config.Topology{{Match: "a", Mode: config.Advise, Policy: "auto", Limits: config.Limits{
			Executors: config.Range{
				Min: 1,
			},
			Workers:        config.Range{Min: 1},
			RestartsPerDay: 12,
			ShrinkDelay:    10 * time.Minute,
			Settle:         time.Minute,
			HandsOff:       time.Hour,
		}}},
	})
}

func TestEveryKey(t *testing.T) {
	c := mustLoad(t, `version: 1
engine:
  storm: {nimbus: [a, "b:1", "::1", "[::1]"], timeout: 2s, probe_socket: /run/weir.sock}
interval: 1s
warm_up: 0s
state_dir: /var/lib/weir
listen: "[::1]:0"
plugin_dir: ../plugins
topologies:
  - match: "word*"
    mode: apply
    policy: mine
    options: {gain: 2, on: [a]}
    shadow: [other]
    also: [{policy: rt, knobs: [priority, placement], options: {}}]
    class: gold
    goal: {throughput: 16700, latency: {p99.9: 1s, p50: 20ms}, backlog_age: 60s}
    limits: {executors: {min: 2, max: 64}, workers: {max: 3}, restarts_per_day: 0, shrink_delay: 0s}
    drain: 0s
    allow_lossy_restart: true
`)
	checkFaults(t, c.Warnings)
	same(t, c, &config.Config{
		Version: 1,
		Engine: config.Engine{Name: "storm", Config: &storm.Config{
			Nimbus: []string{
				"a:6627",
				"b:1",
				"[::1]:6627",
				"[::1]:6627",
			},
			Timeout:     2 * time.Second,
			ProbeSocket: "/run/weir.sock",
			WorkerUsers: []string{"storm"},
		}},
		Interval:  time.Second,
		StateDir:  "/var/lib/weir",
		Listen:    "[::1]:0",
		PluginDir: absolute(t, "plugins"),
		Recording: config.Recording{MaxMB: 100},
		Kafka:     config.Kafka{Discover: true, Timeout: 5 * time.Second},
		Topologies: []config.Topology{
			{
				Match:   "word*",
				Mode:    config.Apply,
				Policy:  "mine",
				Options: map[string]any{"gain": 2.0, "on": []any{"a"}},
				Shadow:  []string{"other"},
				Also: []config.Delegate{
					{Policy: "rt", Knobs: []string{"priority", "placement"}, Options: map[string]any{}},
				},
				Class: "gold",
				Goal: config.Goal{
					Throughput: 16700, BacklogAge: time.Minute,
					Latency: map[string]time.Duration{"p99.9": time.Second, "p50": 20 * time.Millisecond},
				},
				Limits: config.Limits{
					Executors: config.Range{Min: 2, Max: 64},
					Workers:   config.Range{Min: 1, Max: 3},
					Settle:    time.Minute,
					HandsOff:  time.Hour,
				},
				Drain:             new(time.Duration(0)),
				AllowLossyRestart: true,
			},
		},
		Warnings: c.Warnings,
	})
	same(t, c.Topologies[0].Goal.ForPolicy().Latency, []instrumentation.LatencyBound{
		{Quantile: 0.5, Bound: 20 * time.Millisecond}, {Quantile: 0.999, Bound: time.Second},
	})
}

func TestDocumentedExample(t *testing.T) {
	page, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(page), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	c := mustLoad(t, example)
	checkFaults(t, c.Warnings)
	for name, mode := range map[string]config.Mode{"wordcount-2": config.Apply, "other": config.Advise} {
		entry, _ := c.For(name)
		same(t, entry.Mode, mode)
	}
}

func TestOneMistakeIsOneFault(t *testing.T) {
	entry := func(keys string) string { return minimal + "topologies: [{match: a, " + keys + "}]" }
	match := func(pattern string) string { return minimal + "topologies: [{match: '" + pattern + "'}]" }
	storm := func(keys string) string { return "engine: {storm: {" + keys + "}}" }
	const first = "2: topologies[0]."
	for _, test := range [][2]string{
		{"", "1: engine: an engine is required"},
		{"engine:\n  storm:", "1: engine: an engine is required"},
		{"engin: {storm: {nimbus: a}}", `1: engin: unknown key; did you mean "engine"?`},
		{"engine: {nimbus: a}", "1: engine.nimbus: unknown key; it belongs under engine.storm"},
		{"engine: storm", "1: engine: expected a mapping (storm, heron, simulator)"},
		{"engine: {heron: {api: b}}", "1: engine.heron.tracker: the Tracker's URL is required"},
		{"engine: {heron: {tracker: 'ftp://a'}}", `1: engine.heron.tracker: "ftp://a" is not a URL`},
		{
			"engine: {heron: {tracker: a, api: 'http://me:secret@b'}}",
			"1: engine.heron.api: a URL must not hold a user or a password",
		},
		{"engine: {heron: {tracker: a, tls: {}}}", "1: engine.heron.tls: it has no effect"},
		{"engine: {heron: {tracker: a, update_timeout: 0s}}", "1: engine.heron.update_timeout: must be at least 1s"},
		{
			"engine: {heron: {tracker: a}}\ntopologies: [{match: a, mode: apply}]",
			"1: engine.heron.api: mode apply takes the API server's URL",
		},
		{"engine: {simulator: {}}", "1: engine.simulator.scenario: a scenario file is required"},
		{storm("nimbus: a, calls_per_second: 0"), "1: engine.storm.calls_per_second: must be from 1"},
		{storm("nimbus: a, tls: {cert: c}"), "1: engine.storm.tls: cert and key go together"},
		{storm("nimbus: a, sasl: {principal: p}"), "1: engine.storm.sasl: GSSAPI takes a principal and a keytab"},
		{
			storm("nimbus: a, sasl: {username: u}"),
			"1: engine.storm.sasl: DIGEST-MD5 takes a username and a password_file",
		},
		{
			storm("nimbus: a, sasl: {username: u, password_file: f, password_env: V}"),
			"1: engine.storm.sasl.password_env: keep one of",
		},
		{
			storm("nimbus: a, sasl: {username: u, password_env: $V}"),
			"1: engine.storm.sasl.password_env: must be the name of an environment variable",
		},
		{storm("nimbus: a, sasl: {principal: p, keytab: k, password_env: V}"), "1: engine.storm.sasl: GSSAPI takes"},
		{
			minimal + "cluster: {zookeeper: {servers: a, digest: {username: u, password_env: p@ss}}}",
			"2: cluster.zookeeper.digest.password_env: must be the name",
		},
		{storm("nimbus: a, sasl: {mechanism: plain}"), `1: engine.storm.sasl.mechanism: "PLAIN" is not one of`},
		{
			storm("nimbus: a, tls: {}, sasl: {principal: p, keytab: k}"),
			"1: engine.storm.sasl: Nimbus has no SASL on its port for TLS",
		},
		{minimal + "cluster:", "2: cluster: it is empty"},
		{minimal + "cluster: {}", "2: cluster.zookeeper.servers: at least one"},
		{
			minimal + "cluster: {zookeeper: {servers: 'a:2181,b:2181'}}",
			`2: cluster.zookeeper.servers[0]: "a:2181,b:2181" is not one address`,
		},
		{
			minimal + "cluster: {zookeeper: {servers: a, root: /}}",
			"2: cluster.zookeeper.root: must be a path of Weir's own",
		},
		{
			minimal + "cluster: {zookeeper: {servers: a, session_timeout: 1s}}",
			"2: cluster.zookeeper.session_timeout: must be at least 2s",
		},
		{
			minimal + "cluster: {zookeeper: {servers: a, digest: {username: u}}}",
			"2: cluster.zookeeper.digest: a username",
		},
		{
			minimal + "cluster: {zookeeper: {servers: a}, listen: ':7071'}",
			`2: cluster.listen: ":7071" is not on loopback`,
		},
		{minimal + "cluster: {zookeeper: {servers: a}, advertise: b}", `2: cluster.advertise: "b" is not on loopback`},
		{
			minimal + "cluster: {zookeeper: {servers: a}, tls: {cert: c, key: k}}",
			"2: cluster.tls: ca, cert and key are all required",
		},
		{storm(""), "1: engine.storm.nimbus: at least one"},
		{storm("nimbus: []"), "1: engine.storm.nimbus: at least one"},
		{storm("nimbus: {a: 1}"), "1: engine.storm.nimbus: expected a list"},
		{storm("nimbus: [a, 'http://b']"), "1: engine.storm.nimbus[1]: \"http://b\" is not an address"},
		{storm("nimbus: 'a, b'"), `1: engine.storm.nimbus[0]: "a, b" is not one address`},
		{storm("nimbus: 6627"), `1: engine.storm.nimbus[0]: "6627" is not an address`},
		{storm("nimbus: a:66270"), "1: engine.storm.nimbus[0]: the port"},
		{storm("nimbus: a, timeout: 0s"), "1: engine.storm.timeout: must be above"},
		{storm("nimbus: a, probe_socket: /" + strings.Repeat("a", 103)), "1: engine.storm.probe_socket: /aaa"},
		{"new_key: 1\nversion: 2", "2: version: this file is of version 2"},
		{minimal + "version: 0", "2: version: this Weir reads version 1"},
		{minimal + "interval: 999ms", "2: interval: must be at least 1s"},
		{minimal + "interval: 10", `2: interval: "10" has no unit`},
		{minimal + "warm_up: -1s", "2: warm_up: must be at least 0s"},
		{minimal + "state_dir: ''", "2: state_dir: must not be empty"},
		{minimal + "state_dir: ~/weir", "2: state_dir: ~ and variables"},
		{minimal + "listen: 7070", `2: listen: "7070" is not HOST:PORT`},
		{minimal + "listen: :7070", `2: listen: ":7070" is not on loopback`},
		{minimal + "listen: 0.0.0.0:7070", `2: listen: "0.0.0.0:7070" is not on loopback`},
		{minimal + "listen: localhost:http", "2: listen: the port"},
		{minimal + "topologies: [{mode: apply}]", first + "match: is required"},
		{minimal + "topologies: [{mach: a}]", first + "mach: unknown key"},
		{minimal + "topologies: [a]", "2: topologies[0]: expected a mapping"},
		{minimal + "topologies: [" + strings.Repeat("{match: a},", 1001) + "]", "2: topologies: 1001 entries"},
		{
			minimal + "topologies:\n- match: a*\n- match: b\n- match: ab?",
			`5: topologies[2].match: can never apply, because "a*" of topologies[0]`,
		},
		{match("word.*"), first + `match: "word.*" can never match`},
		{match("a[12]"), first + `match: "a[12]" is not a pattern`},
		{match("a "), first + `match: "a " starts or ends`},
		{match(strings.Repeat("a", 256)), first + "match: is longer"},
		{entry("mode: aply"), first + `mode: "aply" is not one of advise, apply; did you mean "apply"?`},
		{entry("class: platinum"), first + `class: "platinum" is not one of gold, silver, bronze`},
		{minimal + "classes: {tin: {delay: 9s, weight: 0.5}}", "2: classes.tin.share: must be above 0 and below 1"},
		{minimal + "classes: {gold: {share: 99}}", "2: classes.gold.share: must be above 0 and below 1"},
		{minimal + "classes: {gold: {delay: 0s}}", "2: classes.gold.delay: must be above 0s"},
		{minimal + "classes: {gold: {floor: 0.5}, silver: {floor: 0.5}}", "2: classes: their floors add up to 1.05"},
		{entry("policy: ''"), first + "policy: a policy's name is required"},
		{entry("shadow: auto"), first + "shadow[0]: auto is already the policy"},
		{entry("shadow: [b, b]"), first + "shadow[1]: b is already a shadow"},
		{entry("also: [{policy: auto, knobs: k}]"), first + "also[0].policy: auto is already the policy"},
		{entry("also: [{policy: b}]"), first + "also[0].knobs: at least one"},
		{
			entry("also: [{policy: b, knobs: k}, {policy: c, knobs: [j, k]}]"),
			first + "also[1].knobs[1]: k is already given to b",
		},
		{entry("goal: {throughput: 0}"), first + "goal.throughput: must be above 0"},
		{entry("goal: {throughput: lots}"), first + "goal.throughput: expected a number"},
		{entry("goal: {throughput: 16,700}"), first + "goal.throughput: the comma"},
		{entry("goal: {backlog_age: 0s}"), first + "goal.backlog_age: must be above 0s"},
		{entry("goal: {latency: {p50: 1s, p99: 0s}}"), first + "goal.latency.p99: must be above 0s"},
		{entry("goal: {latency: {mean: 1s}}"), first + `goal.latency.mean: "mean" is not a percentile`},
		{
			entry("goal: {latency: {p999: 1s}}"),
			first + `goal.latency.p999: "p999" is not a percentile; did you mean "p99.9"?`,
		},
		{entry("goal: {latency: {p100: 1s}}"), first + `goal.latency.p100: "p100" is out of range`},
		{entry("goal: {latency: {p99: 1s, p99.0: 1s}}"), first + "goal.latency.p99.0: is the same percentile"},
		{entry("goal: {latency: {p50: 2s, p99: 1s}}"), first + "goal.latency.p99: 1s is below the 2s of p50"},
		{entry("limits: {executors: {min: 8, max: 4}}"), first + "limits.executors.min: min 8 is above max 4"},
		{entry("limits: {executors: {min: 8, max: x}}"), first + "limits.executors.max: expected a number"},
		{entry("limits: {workers: {min: 0}}"), first + "limits.workers.min: must be at least 1"},
		{entry("limits: {workers: {max: 0}}"), first + "limits.workers.max: must be at least 1"},
		{entry("limits: {restarts_per_day: -1}"), first + "limits.restarts_per_day: must not be negative"},
		{entry("limits: {shrink_delay: -1s}"), first + "limits.shrink_delay: must be at least 0s"},
		{entry("restarts_per_day: 1"), first + "restarts_per_day: unknown key; it belongs under topologies[].limits"},
		{entry("drain: 11m"), first + "drain: must be from 0s to 10m"},
	} {
		t.Run(test[1], func(t *testing.T) {
			_, err := load(t, test[0], nil)
			checkFaults(t, faultsOf(t, err), test[1])
		})
	}
}

func TestTwoEngines(t *testing.T) {
	_, err := load(t, "engine:\n  storm: {nimbus: a}\n  heron: {}", nil)
	checkFaults(
		t,
		faultsOf(t, err),
		"1: engine: a sidecar has one engine, but storm and heron",
		"3: engine.heron.tracker: ",
	)
}

func TestUnreadableFile(t *testing.T) {
	dir := t.TempDir()
	for path, cause := range map[string]string{dir: "this is a directory", filepath.Join(dir, "a"): "no such file"} {
		_, err := config.Load(path, drivers, nil)
		checkFaults(t, faultsOf(t, err), path+": "+cause)
	}
}

// checkDS2 knows one policy, with a number, a flag and a text for options.
func checkDS2(_ *config.Config, use config.Delegate) []config.PolicyFault {
	policy, options := use.Policy, use.Options
	if policy != "ds2" && policy != "auto" {
		return []config.PolicyFault{{Message: "no such policy"}}
	}
	var faults []config.PolicyFault
	for name, value := range options {
		want := map[string]string{"gain": "float64", "eager": "bool", "label": "string"}[name]
		if fmt.Sprintf("%T", value) != want {
			faults = append(faults, config.PolicyFault{Option: name, Message: "is 100% wrong"})
		}
	}
	return faults
}

func TestPolicyFaultsJoinTheOthers(t *testing.T) {
	_, err := load(t, minimal+`topologies:
  - match: a
    options:
      eager: .nan
      gain: high
    mode: 1
  - match: b
    policy: ds3
  - match: c
    polcy: other
    options: {its_own: 1}
interval: 0s
`, checkDS2)
	checkFaults(
		t,
		faultsOf(t, err),
		`5: topologies[0].options.eager: ".nan"`,
		"6: topologies[0].options.gain: is 100% wrong",
		"7: topologies[0].mode: ",
		"9: topologies[1].policy: no such policy",
		"11: topologies[2].polcy: unknown key",
		"13: interval: ",
	)
}

func TestValidateWithoutAFile(t *testing.T) {
	c := config.Default()
	if err := c.Validate(); err != nil {
		t.Fatal(err)
	}
	c.Engine = config.Engine{Name: "storm", Config: &storm.Config{Nimbus: []string{"a"}, Timeout: time.Second}}
	c.Topologies = []config.Topology{config.DefaultTopology("*")}
	if err := c.Validate(); err != nil {
		t.Fatal(err)
	}
	same(t, stormOf(&c).Nimbus, []string{"a:6627"})

	c.Interval, c.Topologies[0].Mode, c.Topologies[0].Goal.Throughput = 0, "on", -1
	checkFaults(t, faultsOf(t, c.Validate()), "interval: ", "topologies[0].mode: ", "topologies[0].goal.throughput: ")
}

// The files have the keys of the first release, and are never changed.
func TestFilesOfVersion1AreStillValid(t *testing.T) {
	for _, path := range []string{"testdata/version1-storm.yaml", "testdata/version1-heron.yaml"} {
		if _, err := config.Load(path, drivers, nil); err != nil {
			t.Error(err)
		}
	}
}

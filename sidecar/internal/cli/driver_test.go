package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/storm"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/plugins/host"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/offline"
	"github.com/weir-sidecar/weir/sidecar/internal/recording"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

// toyDriver is an engine that no other file knows of.
type toyDriver struct{}

func (toyDriver) Name() string { return "toy" }

func (toyDriver) NewConfig() engine.Config { return &toyConfig{Retries: 3} }

func (toyDriver) Flags() []engine.Flag {
	return []engine.Flag{{Name: "toy", Usage: "the toy's `URL`"}, {Name: "toy-key", Usage: "the `FILE` with its key"}}
}

func (toyDriver) Locate(values map[string][]string) (engine.Config, error) {
	return &toyConfig{REST: values["toy"][0], KeyFile: values["toy-key"][0], Retries: 3}, nil
}

type toyConfig struct {
	REST    string `yaml:"rest"`
	KeyFile string `yaml:"key_file"`
	Retries int    `yaml:"retries"`
}

func (c *toyConfig) Validate(v engine.Validator) {
	if c.REST == "" {
		v.Faultf("engine.toy.rest", "a URL is required")
	}
	if c.Retries == 0 {
		v.Warnf("engine.toy.retries", "it gives up at once")
	}
}

func (c *toyConfig) ResolvePaths(resolve func(string, *string)) {
	resolve("engine.toy.key_file", &c.KeyFile)
}

func (c *toyConfig) Traits() engine.Traits {
	return engine.Traits{Authenticates: c.KeyFile != "", AdviceNote: "These figures are made up."}
}

func (*toyConfig) Capabilities() engine.Capabilities {
	return engine.Capabilities{Name: "Toy", Knobs: []instrumentation.Knob{instrumentation.Executors}}
}

func (c *toyConfig) Open(engine.Environment) (engine.Engine, error) { return toyEngine{c}, nil }

// toyEngine has only the two methods that an engine must have. It connects to nothing.
type toyEngine struct{ config *toyConfig }

func (e toyEngine) Observe(context.Context) (instrumentation.Snapshot, error) {
	if e.config.REST == "down" {
		return instrumentation.Snapshot{}, errors.New("the toy is down")
	}
	job := instrumentation.Topology{ID: "job-1", Name: "job", Phase: instrumentation.Running}
	return instrumentation.Snapshot{TakenAt: time.Now(), Topologies: []instrumentation.Topology{job}}, nil
}

func (toyEngine) Apply(context.Context, engine.Change) error { return errors.ErrUnsupported }

func partsWithToy() wiring.Parts {
	parts := testParts()
	parts.Drivers = append(parts.Drivers, toyDriver{})
	return parts
}

func writeConfig(t *testing.T, text string) (path string) {
	path = filepath.Join(t.TempDir(), "weir.yaml")
	must(0, os.WriteFile(path, []byte(text), 0o600))(t)
	return path
}

func TestANewEngineOnlyHasToBeListed(t *testing.T) {
	t.Parallel()
	const toy = "engine: {toy: {rest: up}}\n"
	for _, c := range []struct {
		// FILE in the command stands for a file with the text of config.
		command, config string
		status          int
		want            string
	}{
		{"check FILE", toy, 0, "is valid"},
		{"check FILE", "engine:\n  toy:\n    retries: 1", 2, ":2: engine.toy.rest: a URL is required"},
		{"check FILE", "engine: {toy: {rest: up, retries: 0}}", 0, ":1: engine.toy.retries: it gives up at once"},
		{"check FILE", "engine: {rest: up}", 2, "it belongs under engine.toy"},
		{"check FILE", "engine: {toy: {rest: up}, storm: {nimbus: nimbus.invalid}}", 2, "but storm and toy are given"},
		{"check FILE", toy + "topologies: [{match: job, policy: rt}]", 2, "Toy has no knob"},
		{"schema config", "", 0, `"key_file"`},
		{"advise --help", "", 0, "{--nimbus HOST:PORT | --tracker URL | --toy URL}"},
		{"advise --toy up", "", 0, "These figures are made up."},
		{"advise -c FILE", toy, 0, "job: running"},
		{"advise -c FILE --toy-key key", toy, 2, "--toy-key goes with --toy"},
		{"doctor --toy up", "", 0, "engine: It answers."},
		{"doctor --toy down", "", 1, "the toy is down"},
		{"init --toy up -", "", 0, "engine:\n  toy:\n    rest: up\nstate_dir:"},
	} {
		args := strings.Fields(c.command)
		if i := slices.Index(args, "FILE"); i >= 0 {
			args[i] = writeConfig(t, c.config)
		}
		var printed strings.Builder
		status := Run(t.Context(), partsWithToy(), args, &printed, &printed)
		if status != c.status || !strings.Contains(printed.String(), c.want) {
			t.Errorf("weir %s with %q: want status %d and %q, got %d:\n%s",
				c.command, c.config, c.status, c.want, status, &printed)
		}
	}
}

func TestANewEnginesDefaultsPathsAndTraitsAreHeeded(t *testing.T) {
	t.Parallel()
	path := writeConfig(t, "engine: {toy: {rest: up, key_file: key}}")
	c := must(partsWithToy().Load(path))(t)
	want := toyConfig{REST: "up", KeyFile: filepath.Join(filepath.Dir(path), "key"), Retries: 3}
	if got := *c.Engine.Config.(*toyConfig); got != want || !c.MultiTenant() {
		t.Errorf("got %+v, multi-tenant: %v", got, c.MultiTenant())
	}
}

// Policy rt needs knobs that the toy lacks, so it is refused wherever the toy's capabilities count.
func TestAReplayHasTheCapabilitiesOfTheRecordedOrElseTheConfiguredEngine(t *testing.T) {
	t.Parallel()
	toy := config.Engine{Name: "toy", Config: &toyConfig{REST: "up"}}
	onStorm := config.Engine{Name: "storm", Config: storm.Driver{}.NewConfig()}
	for name, c := range map[string]struct {
		recorded, configured config.Engine
		refused              bool
	}{
		"neither":                 {},
		"recorded":                {recorded: toy, refused: true},
		"configured":              {configured: toy, refused: true},
		"the recorded one counts": {recorded: onStorm, configured: toy},
	} {
		parts := partsWithToy()
		options := offline.ReplayOptions{
			Path:    recordOneFrame(t, c.recorded),
			Drivers: parts.Drivers,
			Engine:  c.configured,
		}
		policy := offline.Candidate{Program: host.Program{Name: "rt"}, Builtins: parts.Policies}
		_, err := offline.Replay(t.Context(), options, policy)
		if (err != nil) != c.refused || err != nil && !strings.Contains(err.Error(), "Toy has no knob") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func recordOneFrame(t *testing.T, e config.Engine) (dir string) {
	c := config.Default()
	c.Engine = e
	c.Topologies = []config.Topology{config.DefaultTopology("*")}
	dir = t.TempDir()
	w := recording.NewWriter(dir, 1<<20)
	w.Configure(c, nil)
	snapshot := must(toyEngine{&toyConfig{}}.Observe(t.Context()))(t)
	must(0, errors.Join(w.Write(recording.Frame{Snapshot: snapshot}), w.Close()))(t)
	return dir
}

package cli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/weir-sidecar/weir/integration/devcluster"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/plugins/host"
	"github.com/weir-sidecar/weir/policies/tuning"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/offline"
	"github.com/weir-sidecar/weir/sidecar/internal/scenario"
	"github.com/weir-sidecar/weir/sidecar/internal/tune"
)

func (t *tuner) onTable(ctx context.Context) (*tune.Result, error) {
	measured, notes, err := tune.ReadTable(t.table, t.columns)
	if err != nil {
		return nil, usageError{err}
	}
	watch := newTrialWatcher(t.ErrOrStderr())
	defer watch.clear()
	run, err := measured.Search(ctx, t.method, t.options, watch.showBar)
	if run == nil {
		return nil, usageError{err}
	}
	run.Notes = append(notes, run.Notes...)
	return tune.Summarize(run, tune.FromTable, filepath.Base(t.table), err == nil), err
}

func (t *tuner) onScenario(ctx context.Context, args []string) (*tune.Result, error) {
	s, err := scenario.Load(t.scenario)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, topology := range s.Topologies {
		names = append(names, topology.Name)
	}
	if len(args) == 0 && len(names) > 1 {
		return nil, usageError{fmt.Errorf("%s has %d topologies; name the one to tune", t.scenario, len(names))}
	}
	name := append(args, names[0])[0]
	if err := strictyaml.OneOf(name, names); err != nil {
		return nil, usageError{fmt.Errorf("%s: %w", t.scenario, err)}
	}
	useOneCore(300)
	watch := newTrialWatcher(t.ErrOrStderr())
	defer watch.clear()
	policy := offline.Candidate{
		Program:  host.Program{Name: tune.PolicyPrefix + t.method},
		Options:  t.options,
		Builtins: t.parts.Policies,
	}
	progress, err := offline.Tune(ctx, s, name, policy, watch.showBar)
	return resultOf(progress, tune.FromSimulation, name, err)
}

func resultOf(p tuning.Progress, source tune.Source, name string, err error) (*tune.Result, error) {
	if p.Stage == tuning.Refused || p.Stage == tuning.Suspended && p.Run.Used() == 0 {
		return nil, errors.Join(usageError{fmt.Errorf("%s cannot be tuned: %s", name, p.Problem)}, err)
	} else if p.Problem != "" {
		err = errors.Join(fmt.Errorf("tuning is %s: %s", p.Stage, p.Problem), err)
	}
	if p.Run == nil || len(p.Run.Trials) == 0 {
		return nil, err
	}
	return tune.Summarize(p.Run, source, name, p.Stage == tuning.Finished), err
}

func (t *tuner) onCluster(ctx context.Context, name string, main []string) (*tune.Result, error) {
	if !t.show && t.jar == "" && !t.disrupt {
		return nil, usageError{
			fmt.Errorf(
				"trials restart %s many times, and some will make it slower or fall behind; "+
					"consent to that with --disrupt",
				name,
			),
		}
	}
	client, err := t.findSidecar()
	if err != nil {
		return nil, err
	} else if t.show {
		return showTrials(ctx, client, name)
	}
	watch := newTrialWatcher(t.ErrOrStderr())
	defer watch.clear()
	search := tune.Search{
		Client:   client,
		Topology: name,
		Policy:   tune.PolicyPrefix + t.method,
		Options:  t.options,
		Watch:    watch.narrate,
	}
	if t.jar != "" {
		search.Jar, err = t.findJar(main)
		if err != nil {
			return nil, err
		}
	}
	progress, err := search.Run(ctx)
	// A second interrupt stops waiting, and the sidecar finishes the clean-up by itself.
	ending, stop := signal.NotifyContext(context.WithoutCancel(ctx), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err == nil {
		keep := false
		if progress.Stage == tuning.Finished && t.apply {
			_, keep = progress.Run.Winner()
		}
		result, err := resultOf(progress, tune.FromCluster, name, search.Close(ending, progress, keep))
		if result != nil && result.Finished && err == nil {
			result.NoteEnd(keep)
		}
		return result, err
	}
	if ctx.Err() != nil {
		watch.say("Interrupted; putting things back. The same command resumes.")
		err = errors.New("interrupted")
	} else if errors.Is(err, tune.ErrLossy) {
		err = usageError{err}
	}
	stopped, failure := search.Abandon(ending)
	if failure != nil {
		failure = fmt.Errorf(`not all is back as it was; "weir status" shows how far it got: %w`, failure)
	}
	progress.Problem = stopped.Problem
	return resultOf(progress, tune.FromCluster, name, errors.Join(explainRefusal(err), failure))
}

// showTrials reports the topology's latest run, whatever its policy is by now.
func showTrials(ctx context.Context, client api.Client, name string) (*tune.Result, error) {
	all, err := client.Tuning(ctx)
	if err != nil {
		return nil, explainRefusal(err)
	}
	for _, run := range all.Runs {
		if run.Topology == name && len(run.Trials) > 0 {
			return tune.ResultOf(run)
		}
	}
	status, err := client.Status(ctx)
	if err == nil {
		_, err = narrow(status, []string{name})
	}
	if err != nil {
		return nil, explainRefusal(err)
	}
	return nil, fmt.Errorf("no trials of %s are stored", name)
}

func (t *tuner) findJar(main []string) (*tune.Jar, error) {
	hash := sha256.New()
	file, err := os.Open(t.jar)
	if err == nil {
		defer file.Close()
		_, err = io.Copy(hash, file)
	}
	if err != nil {
		return nil, usageError{fmt.Errorf("--jar: %w", err)}
	}
	fmt.Fprintf(hash, "%q", main)
	client := tune.StormClient{Path: t.storm, Jar: t.jar, Main: main}
	jar := &tune.Jar{Submitter: client, Digest: fmt.Sprintf("%.8x", hash.Sum(nil))}
	if !t.dev && t.devDir == "" {
		if _, err := exec.LookPath(t.storm); err != nil {
			return nil, usageError{fmt.Errorf("--jar needs Storm's command line, by --storm, or else --dev: %w", err)}
		}
		return jar, nil
	}
	dir, err := devDir(t.Command)
	if err != nil {
		return nil, err
	}
	cluster, err := devcluster.Attach(dir)
	jar.Submitter = devSubmitter{cluster, client}
	return jar, explainDevError(t.Command, err)
}

type devSubmitter struct {
	*devcluster.Cluster
	what tune.StormClient
}

func (d devSubmitter) Submit(ctx context.Context, settings []tune.Setting) error {
	s := devcluster.Submission{
		Jar:      d.what.Jar,
		Class:    d.what.Main[0],
		Args:     d.what.Main[1:],
		Settings: map[string]any{},
	}
	for _, setting := range settings {
		s.Settings[setting.Key] = setting.Value
	}
	return d.Cluster.Submit(ctx, s)
}

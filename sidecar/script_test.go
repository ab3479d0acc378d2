package sidecar

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

var rewrite = flag.Bool("rewrite", false, "record the scripts' output anew")

// TestScripts replays testdata/*.txtar. Each holds a scenario, and a script named after its
// policy, in which "> " begins a command and the indented lines are what that printed.
// A script reaches the sidecar only through its API and its engine.
func TestScripts(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob("testdata/*.txtar")
	if len(paths) == 0 {
		t.Fatal("no scripts")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			archive, err := txtar.ParseFile(path)
			check(t, err)
			script := &archive.Files[1]
			p := &player{t: t, reasons: map[string]string{}}
			p.world, p.config = newWorld(t, t.TempDir(), archive.Files[0].Data, script.Name)
			p.start()
			defer func() { p.stop() }()
			got := p.play(string(script.Data))
			if *rewrite {
				script.Data = []byte(got)
				check(t, os.WriteFile(path, txtar.Format(archive), 0o600))
			} else if diff := gocmp.Diff(string(script.Data), got); diff != "" {
				t.Errorf("if this is right, run with -rewrite (-recorded +got):\n%s", diff)
			}
		})
	}
}

type player struct {
	*stepped
	t       *testing.T
	world   *world
	config  config.Config
	reasons map[string]string
	out     strings.Builder
}

func (p *player) start() {
	p.stepped = start(p.t, p.config, p.world)
}

func (p *player) say(format string, args ...any) { fmt.Fprintf(&p.out, "    "+format+"\n", args...) }

func (p *player) play(script string) string {
	for line := range strings.Lines(script) {
		if !strings.HasPrefix(line, " ") {
			p.out.WriteString(line)
		}
		if command, ok := strings.CutPrefix(line, "> "); ok {
			words := strings.Fields(command)
			if err := p.obey(words[0], words[1:]); err != nil {
				p.say("error: %v", strings.ReplaceAll(err.Error(), p.config.StateDir, "DIR"))
			}
		}
	}
	return p.out.String()
}

func (p *player) obey(verb string, args []string) (err error) {
	w, rest := p.world, strings.Join(args, " ")
	switch verb {
	case "run":
		p.run(rest)
	case "propose":
		tellPuppet(p.t, p.config, rest)
	case "restart":
		// Closing writes nothing, so this is as good as a kill between two cycles.
		p.stop()
		p.start()
	case "scale":
		return p.scale(args)
	case "attach", "detach":
		request := api.Attach{Topology: "job", Detach: verb == "detach", Force: rest == "force"}
		return p.answer(p.Attach(p.t.Context(), request))
	case "spouts":
		return p.answer(p.Activate(p.t.Context(), api.Activate{Topology: "job", Deactivate: rest == "off"}))
	case "reset":
		return p.answer(p.Reset(p.t.Context(), api.Reset{Topology: "job"}))
	case "pause":
		_, err = p.Pause(p.t.Context(), rest)
	case "resume":
		_, err = p.Resume(p.t.Context(), rest)
	case "held":
		p.say("%v", w.held())
	case "placeable":
		w.placeable = true
	case "history":
		p.history(rest == "causes")
	case "explain":
		p.explain()
	case "status":
		status := p.status()
		job := status.Topologies["job"]
		p.say("executors %v, faulty reading %q, notes %q, journal %q", job.Executors, job.FaultyReading, job.Notes,
			p.tidy(status.JournalError))
	case "rebalance", "redeploy":
		return p.interfere(verb == "redeploy", args)
	case "deactivate", "activate":
		w.inactive = verb == "deactivate"
	case "fail":
		w.failing, err = strconv.ParseFloat(rest, 64)
	case "lossy":
		w.loses = []string{rest}
	case "deaf":
		w.deaf = rest == "on"
	case "unreachable":
		w.outage = nil
		if rest == "on" {
			w.outage = errors.New("no route")
		}
	case "damage":
		p.stop()
		err = os.WriteFile(filepath.Join(p.config.StateDir, "journal.db"), nil, 0o600)
		p.start()
	default:
		p.t.Fatalf("unknown command %q", verb)
	}
	return err
}

func (p *player) tidy(text string) string { return strings.ReplaceAll(text, p.config.StateDir, "DIR") }

// run prints each change that is sent, and each new reason for sending none.
func (p *player) run(span string) {
	d, err := time.ParseDuration(span)
	check(p.t, err)
	for end := p.world.Elapsed() + d; p.world.Elapsed() < end; {
		if err := p.cycle(); err != nil {
			continue
		}
		status := p.status()
		for _, t := range p.world.latest.Topologies {
			d := status.Topologies[t.Name].Decision
			passing := slices.Contains([]string{"restarting", "warming_up", "confirming"}, d.Reason)
			if len(d.Targets) > 0 {
				p.say("%s %s SENT %v [%s] %s", d.At.Sub(epoch), t.Name, briefly(d.Targets), d.Reason, d.Text)
			} else if d.Reason != p.reasons[t.Name] && !passing {
				own, _, _ := strings.Cut(d.Text, " The policy says:")
				p.say("%s %s [%s] %s", d.At.Sub(epoch), t.Name, d.Reason, p.tidy(own))
			}
			p.reasons[t.Name] = d.Reason
		}
	}
}

func briefly(list []api.Target) (parts []string) {
	for _, t := range list {
		parts = append(parts, fmt.Sprintf("%s %v>%v", cmp.Or(t.Subject, string(t.Knob)), t.From, t.To))
	}
	return parts
}

func (p *player) scale(args []string) error {
	request := api.Scale{
		Topology:  "job",
		Executors: map[string]int{},
		Restore:   slices.Contains(args, "restore"),
		DryRun:    slices.Contains(args, "dry"),
	}
	request.Force = slices.Contains(args, "force")
	for _, arg := range args {
		target, ok := parseTarget(&p.world.latest.Topologies[0], arg)
		if ok && target.Subject == "" {
			request.Workers = int(target.To)
		} else if ok {
			request.Executors[target.Subject] = int(target.To)
		}
	}
	return p.answer(p.Scale(p.t.Context(), request))
}

func (p *player) answer(answer api.Scaled, err error) error {
	if err == nil {
		p.say("sent %v %v [%s] %s", answer.Sent, briefly(answer.Targets), answer.Reason, p.tidy(answer.Text))
	}
	return err
}

// interfere resizes the topology behind the sidecar's back.
func (p *player) interfere(redeploy bool, args []string) error {
	change := engine.Change{Topology: simulatedID("job")}
	for _, arg := range args {
		target, _ := parseTarget(&p.world.latest.Topologies[0], arg)
		change.Targets = append(change.Targets, target)
	}
	if redeploy {
		p.world.deployment++
	}
	return p.world.Engine.Apply(p.t.Context(), change)
}

func (p *player) history(withCauses bool) {
	history, err := p.History(p.t.Context(), "job")
	check(p.t, err)
	for _, a := range history.Actions {
		line := fmt.Sprintf("%s %s %v %s (%s) %s %s",
			a.At.Sub(epoch), a.By, briefly(a.Targets), a.Result, a.OutcomeReason, a.Verdict, a.VerdictText)
		p.say("%s", strings.TrimSpace(line))
		if a.Result == instrumentation.Failed && withCauses {
			p.say("  %s", a.Outcome)
		}
		for _, step := range a.Chain {
			p.say("  %s %s", step.Kind, step.Name)
		}
	}
}

func (p *player) explain() {
	e, err := p.Explain(p.t.Context(), "job")
	check(p.t, err)
	for _, size := range e.Sizes {
		if size.SetBy != nil {
			p.say("%s is %d since action %d [%s]", cmp.Or(size.Subject, size.Knob), size.Value, size.SetBy.Number,
				size.SetBy.Reason)
		}
	}
	for _, step := range e.Chain {
		p.say("%s %s %s", step.Kind, step.Name, step.Component)
	}
	if e.Outlook != "" {
		p.say("%s", e.Outlook)
	}
	for _, o := range e.Obstacles {
		p.say("[%s] %s", o.Reason, p.tidy(o.Text))
	}
}

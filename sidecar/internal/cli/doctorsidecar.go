package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/zookeeper"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

const zooKeeperPatience = 10 * time.Second

func examineZooKeeper(ctx context.Context, c config.Config) []engine.Check {
	check := engine.Check{Name: "zookeeper", Grade: engine.Passed, Text: "A sidecar on its own keeps its journal in a file, and needs none."}
	if c.Cluster == nil {
		return []engine.Check{check}
	}
	if invalid, ok := errors.AsType[*config.Error](wiring.CheckIdentity(&c, "")); ok {
		check.Grade, check.Text = engine.Failed, "No sidecar will start, as Weir has no identity in ZooKeeper."
		check.Remedy = "Under cluster.zookeeper: " + invalid.Faults[0].Message
		return []engine.Check{check}
	}
	ctx, cancel := context.WithTimeout(ctx, zooKeeperPatience)
	defer cancel()
	options := wiring.ZooKeeperOptions(c)
	client := zookeeper.New(options)
	defer client.Close()
	if _, err := client.Read(ctx, options.Root); err != nil {
		check.Grade, check.Text = engine.Failed, fmt.Sprintf("No leader can be elected: %v.", err)
		check.Remedy = "Check that ZooKeeper runs, and the servers and the identity under cluster.zookeeper. All sidecars need the same identity."
	} else {
		check.Text = fmt.Sprintf("It answers at %s, and nothing bars Weir from reading %s.", strings.Join(options.Servers, ", "), options.Root)
	}
	return []engine.Check{check}
}

// examinePolicies starts each that the configuration names, as a sidecar would.
func examinePolicies(ctx context.Context, parts wiring.Parts, c config.Config, path string) (checks []engine.Check) {
	_, err := parts.LoadAndCheckPolicies(ctx, path)
	if invalid, ok := errors.AsType[*config.Error](err); ok {
		for _, fault := range invalid.Faults {
			checks = append(checks, engine.Check{
				Name: "plugins", Grade: engine.Failed, Text: fault.String(),
				Remedy: `Mend that line, or the policy's file in plugin_dir. "weir policy test PATH" checks a file by itself.`,
			})
		}
	} else {
		checks = append(checks, engine.Check{Name: "plugins", Grade: engine.Passed, Text: "Each policy that the configuration names starts, and takes its options."})
	}
	if _, err := os.ReadDir(c.PluginDir); c.PluginDir != "" && err != nil {
		checks = append(checks, engine.Check{Name: "plugins", Grade: engine.Warning, Text: fmt.Sprintf("plugin_dir cannot be read: %v.", err), Remedy: "Make the folder, or take the key out."})
	}
	for _, warning := range c.Warnings {
		checks = append(checks, engine.Check{Name: "configuration", Grade: engine.Warning, Text: warning.String(), Remedy: "Change that line, unless it is meant so."})
	}
	return checks
}

// examineSidecar asks the one that runs, which alone knows whether the probes that the engine found are heard.
func examineSidecar(ctx context.Context, parts wiring.Parts, path, token string, ofEngine []engine.Check) (checks []engine.Check) {
	client, err := parts.LocalClient(path)
	var status api.Status
	if client.Token = cmp.Or(token, client.Token); err == nil {
		status, err = client.Status(ctx)
	}
	if err != nil {
		remedy := fmt.Sprintf(`Start it with "weir run -c %s".`, path)
		if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Status == http.StatusUnauthorized {
			remedy = fmt.Sprintf("Run this as the sidecar's user, or give its token with --token-file or $%s.", wiring.TokenVariable)
		}
		return []engine.Check{{Name: "sidecar", Grade: engine.Warning, Text: fmt.Sprintf("It cannot be asked whether it hears the probes: %v.", err), Remedy: remedy}}
	}
	checks = []engine.Check{{Name: "sidecar", Grade: engine.Passed, Text: "It runs."}}
	if trouble := strings.TrimSpace(status.EngineError + " " + status.JournalError); trouble != "" {
		checks[0] = engine.Check{Name: "sidecar", Grade: engine.Failed, Text: "It runs, but can change nothing: " + trouble, Remedy: "Mend that cause; its log says more. It needs a restart only for a damaged journal."}
	}
	for _, warning := range status.Warnings {
		checks = append(checks, engine.Check{Name: "sidecar", Grade: engine.Warning, Text: warning, Remedy: "Its log says more."})
	}
	for _, c := range ofEngine {
		t := status.Topologies[c.Topology]
		unheard := slices.ContainsFunc(t.Components, func(c api.Component) bool { return c.Origin != in.Exact })
		if c.Name == "probe" && c.Grade == engine.Passed && t.Phase == in.Running && unheard {
			checks = append(checks, engine.Check{
				Name: "coverage", Topology: c.Topology, Grade: engine.Warning, Text: "Not all of its probes are heard, so some readings are coarse.",
				Remedy: `Run a sidecar on each of its hosts, with "cluster" in the configuration. "weir status" names the hosts, and any probe that is turned away.`,
			})
		}
	}
	return checks
}

// failWhatPoliciesNeed turns a warning about this host into a failure, if a policy in mode apply could do nothing without that.
func failWhatPoliciesNeed(parts wiring.Parts, checks []engine.Check, c config.Config) {
	served := map[string][]in.Knob{"realtime": {in.Priority}, "cgroups": {in.Cap, in.Weight}}
	for i := range checks {
		check := &checks[i]
		lacking := func(knob in.Knob) bool {
			return check.Grade == engine.Warning && slices.Contains(served[check.Name], knob)
		}
		for _, policy := range parts.Policies {
			d := policy.Describe()
			helpless := slices.ContainsFunc(d.Needs, lacking) || len(d.Knobs) > 0 && len(slices.DeleteFunc(slices.Clone(d.Knobs), lacking)) == 0
			if helpless && slices.ContainsFunc(c.Topologies, func(t config.Topology) bool { return t.Mode == config.Apply && decides(t, d.Name) }) {
				check.Grade, check.Text = engine.Failed, fmt.Sprintf("%s Policy %s needs them.", check.Text, d.Name)
			}
		}
	}
}

func decides(t config.Topology, policy string) bool {
	return t.Policy == policy || slices.ContainsFunc(t.Also, func(d config.Delegate) bool { return d.Policy == policy })
}

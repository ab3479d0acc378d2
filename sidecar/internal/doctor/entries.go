package doctor

import (
	"context"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/optin"
)

// examineEntries warns of each entry that applies changes and permits no restart, or names a missing component.
// It also tries the entries' queries.
func examineEntries(ctx context.Context, c config.Config, e engine.Engine) (checks []engine.Check) {
	if len(c.Topologies) == 0 {
		return nil
	}
	snapshot, err := e.Observe(ctx)
	if err != nil {
		return []engine.Check{{
			Name: "state", Grade: engine.Warning, Text: "The topologies cannot be read: " + err.Error() + ".",
			Remedy: "Try again.",
		}}
	}
	for i := range snapshot.Topologies {
		t := &snapshot.Topologies[i]
		if entry, managed := c.For(t.Name); managed {
			checks = slices.Concat(checks, examineEntry(t, &entry))
		}
	}
	return append(checks, examineHistories(ctx, &c, snapshot)...)
}

func examineEntry(t *instrumentation.Topology, entry *config.Topology) (checks []engine.Check) {
	warn := func(name, text, remedy string) {
		checks = append(
			checks,
			engine.Check{Name: name, Topology: t.Name, Grade: engine.Warning, Text: text, Remedy: remedy},
		)
	}
	if entry.Mode == config.Apply && optin.Refusal(t, entry) != "" {
		losses := strings.Join(optin.Losses(t, entry), ", and ")
		warn("state", "It is never restarted, because that would lose "+losses+".", optin.RestartRemedy(t, entry))
	}
	for _, note := range optin.UnknownNames(t, entry) {
		warn("configuration", note, "Correct the name, or take it out.")
	}
	return checks
}

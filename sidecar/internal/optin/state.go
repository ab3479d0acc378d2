// Package optin applies what an entry says of single components to what the engine suspects of them,
// and words the lines with which an operator opts in.
package optin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func stateLoss(c *instrumentation.Component) string {
	return fmt.Sprintf("any state in %s, as %s", c.Name, c.Stateful)
}

// certainLosses returns what a restart loses, whatever is listed under stateless.
func certainLosses(t *instrumentation.Topology) []string {
	losses := slices.Clone(t.Restart.Loses)
	for i := range t.Components {
		if c := &t.Components[i]; c.Stateful != "" {
			loss := stateLoss(c)
			losses = slices.DeleteFunc(losses, func(other string) bool { return other == loss })
		}
	}
	return losses
}

// stateful returns the components that may keep state, and that the entry does not list as stateless.
func stateful(t *instrumentation.Topology, entry *config.Topology) (list []*instrumentation.Component) {
	for i := range t.Components {
		if c := &t.Components[i]; c.Stateful != "" && !slices.Contains(entry.Stateless, c.Name) {
			list = append(list, c)
		}
	}
	return list
}

// Losses returns all that a restart would lose: what the engine knows of, and the state of each
// stateful component. The topology may already list the latter, as it does in a recording.
func Losses(t *instrumentation.Topology, entry *config.Topology) []string {
	losses := certainLosses(t)
	for _, c := range stateful(t, entry) {
		losses = append(losses, stateLoss(c))
	}
	return losses
}

// StatelessLine returns the line of the entry that declares all of the topology's components stateless.
// It is "" if none is left to declare, or if a restart would be lossy all the same.
func StatelessLine(t *instrumentation.Topology, entry *config.Topology) string {
	if len(certainLosses(t)) > 0 {
		return ""
	}
	return extendedLine(t, entry, "stateless", entry.Stateless, stateful(t, entry))
}

// RestartRemedy says what the entry needs for a restart to pass, or "" if a restart loses nothing.
// The line to paste is between backticks, as it may hold quotes.
func RestartRemedy(t *instrumentation.Topology, entry *config.Topology) string {
	if line := StatelessLine(t, entry); line != "" {
		return "If nothing that matters is kept there between tuples, add `" + line + "` to the topology's entry. " +
			"To accept the loss instead, add `allow_lossy_restart: true`."
	}
	if len(certainLosses(t)) > 0 {
		return "To accept that, add `allow_lossy_restart: true` to the topology's entry."
	}
	return ""
}

// Refusal says why the entry permits no restart, and how to permit one. It is "" if the entry does.
func Refusal(t *instrumentation.Topology, entry *config.Topology) string {
	losses := Losses(t, entry)
	if len(losses) == 0 || entry.AllowLossyRestart {
		return ""
	}
	return fmt.Sprintf("A restart would lose %s. %s", strings.Join(losses, ", and "), RestartRemedy(t, entry))
}

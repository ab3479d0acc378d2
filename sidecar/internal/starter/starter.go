// Package starter writes a first configuration, for a person to go on from.
package starter

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/optin"
)

const (
	// maxEntries keeps the file one that people read. The last entry covers the rest.
	maxEntries = 100
	// These keep within the bounds on a match and on the file, whatever a submitter has named things.
	maxMatchLength, maxCommentLength, maxLineLength = 255, 400, 4000
)

// Configuration returns one that reaches the cluster as c does, has its StateDir, and only advises.
// The driver is that of c.Engine.
func Configuration(c config.Config, driver engine.Driver, snapshot instrumentation.Snapshot) (string, error) {
	var b strings.Builder
	b.WriteString("# Weir only advises, until an entry says \"mode: apply\". Check this file with \"weir check\".\n")
	if err := writeAccess(&b, c, driver); err != nil {
		return "", err
	}
	fmt.Fprintf(&b, "state_dir: %q\n", c.StateDir)
	hosts := map[string]bool{}
	for _, node := range snapshot.Nodes {
		hosts[node.Host] = true
	}
	if len(hosts) > 1 {
		fmt.Fprintf(&b, severalHosts, len(hosts))
	}
	b.WriteString("\n# The first match applies.\ntopologies:\n")
	var named []string
	for _, t := range snapshot.Topologies {
		// A match has no way to escape a wildcard.
		if len(named) < maxEntries && len(t.Name) <= maxMatchLength && !strings.ContainsAny(t.Name, "*?") &&
			isPlain(t.Name) &&
			!slices.Contains(named, t.Name) {
			named = append(named, t.Name)
			writeEntry(&b, t)
		}
	}
	b.WriteString("  # All others, and those to come.\n  - match: \"*\"\n    mode: advise\n")
	return b.String(), nil
}

const severalHosts = `
# Workers run on %d hosts, and a sidecar hears only the probes on its own. To run one on each, make
# certificates with "weir certs certs", and fill this in:
# cluster:
#   tls: {ca: certs/ca.pem, cert: certs/cert.pem, key: certs/key.pem}
#   zookeeper:
#     servers: [HOST:2181]
`

func writeEntry(b *strings.Builder, t instrumentation.Topology) {
	var sizes []string
	for _, c := range t.Components {
		if c.Role != instrumentation.Spout && c.Role != instrumentation.Bolt {
			continue
		}
		size := fmt.Sprintf("%s %d", c.Name, len(c.Executors))
		if c.Tasks > 0 {
			size += fmt.Sprintf(" of %d", c.Tasks)
		}
		sizes = append(sizes, size)
	}
	if len(sizes) > 0 {
		fmt.Fprintf(
			b,
			"  # %s\n",
			comment(
				"Workers: %d. Executors, of the most that it can have: %s.",
				len(t.Workers),
				strings.Join(sizes, ", "),
			),
		)
	}
	fmt.Fprintf(b, "  - match: %q\n    mode: advise\n", t.Name)
	b.WriteString("    # goal: {backlog_age: 60s}   # without one, the goal is to keep up, with 15% headroom\n")
	fmt.Fprintf(
		b,
		"    # limits: {workers: {max: %d}, restarts_per_day: %d}\n",
		max(2*max(1, len(t.Workers)), t.BaseWorkers()+t.Elastic.Max),
		config.DefaultTopology("").Limits.RestartsPerDay,
	)
	if t.OnDemand {
		b.WriteString("    # No worker is added until limits.workers.max says how many fit into the cluster.\n")
	}
	writeRestartOptIns(b, &t)
	if line := optin.ResizableLine(&t, &config.Topology{Match: t.Name}); line != "" && len(line) <= maxLineLength {
		fmt.Fprintf(b, "    # %s   # keep those whose results further instances would not change\n", line)
	}
	b.WriteString("\n")
}

func writeRestartOptIns(b *strings.Builder, t *instrumentation.Topology) {
	entry := &config.Topology{Match: t.Name}
	losses := optin.Losses(t, entry)
	if len(losses) == 0 {
		return
	}
	fmt.Fprintf(b, "    # %s\n", comment("It is not restarted, as that would lose %s.", strings.Join(losses, ", and ")))
	// The line escapes all that is not printable, and would not paste if it were cut short.
	if line := optin.StatelessLine(t, entry); line != "" && len(line) <= maxLineLength {
		fmt.Fprintf(b, "    # %s   # if these keep nothing that matters between tuples\n", line)
	}
	b.WriteString("    # allow_lossy_restart: true   # to accept the loss\n")
}

func isPlain(name string) bool {
	return name != "" && name == strings.TrimSpace(name) &&
		!strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar })
}

// comment keeps a submitter's names from ending the line, and so from writing configuration.
func comment(format string, args ...any) string {
	runes := []rune(fmt.Sprintf(format, args...))
	for i, r := range runes {
		if !unicode.IsPrint(r) {
			runes[i] = '?'
		}
	}
	if len(runes) > maxCommentLength {
		return string(runes[:maxCommentLength]) + "..."
	}
	return string(runes)
}

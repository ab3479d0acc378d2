package optin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// needsNaming reports whether further instances of a component could change the results, for all that the entry says.
// The instances of a spout with known partitions share those among them.
func needsNaming(c *instrumentation.Component, entry *config.Topology) bool {
	_, partitioned := c.Source.Partitions.Get()
	allowedSpout := c.Role == instrumentation.Spout && (partitioned || entry.AllowSpoutGrowth)
	return c.Single != "" && !allowedSpout && !slices.Contains(entry.Resizable, c.Name)
}

// IsFixed reports whether no policy may change a component's number of instances.
func IsFixed(c *instrumentation.Component, entry *config.Topology) bool {
	return needsNaming(c, entry) && !entry.SizeEverything
}

// Excluded returns the components that policies must leave at their size.
func Excluded(t *instrumentation.Topology, entry *config.Topology) []string {
	names := slices.Clip(entry.Limits.Exclude)
	for i := range t.Components {
		if c := &t.Components[i]; IsFixed(c, entry) && !slices.Contains(names, c.Name) {
			names = append(names, c.Name)
		}
	}
	return names
}

// unnamed returns the components that are waiting to be listed under resizable.
func unnamed(t *instrumentation.Topology, entry *config.Topology) (list []*instrumentation.Component) {
	for i := range t.Components {
		if c := &t.Components[i]; needsNaming(c, entry) && !slices.Contains(entry.Limits.Exclude, c.Name) {
			list = append(list, c)
		}
	}
	return list
}

// ResizableLine returns the line of the entry that lets policies resize those components, or "" if there are none.
func ResizableLine(t *instrumentation.Topology, entry *config.Topology) string {
	return extendedLine(t, entry, "resizable", entry.Resizable, unnamed(t, entry))
}

// FixedNote says which components no policy resizes, why, and how to allow it. It is "" if there are none.
func FixedNote(t *instrumentation.Topology, entry *config.Topology) string {
	var reasons []string
	for _, c := range unnamed(t, entry) {
		reasons = append(reasons, c.Name+", as "+c.Single)
	}
	if len(reasons) == 0 {
		return ""
	}
	return fmt.Sprintf(
		"No policy resizes %s. To allow it, add `%s` to the topology's entry, with only those that are safe.",
		strings.Join(reasons, "; nor "), ResizableLine(t, entry))
}

package optin

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/config"
)

var (
	plainName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]*$`)
	// YAML 1.1 or 1.2 reads these as something other than text.
	keyword = regexp.MustCompile(`(?i)^(true|false|null|yes|no|on|off|y|n)$`)
)

// listLine returns one line of YAML that gives a key exactly these names.
func listLine(key string, names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = name
		if !plainName.MatchString(name) || keyword.MatchString(name) {
			// Go's escapes are all YAML's too. A browser would show two spaces as one.
			quoted[i] = strings.ReplaceAll(strconv.Quote(name), "  ", `\x20\x20`)
		}
	}
	return fmt.Sprintf("%s: [%s]", key, strings.Join(quoted, ", "))
}

// isUnknown reports whether a name in the entry can only be a mistake. Under a pattern, it may be another topology's.
func isUnknown(t *instrumentation.Topology, entry *config.Topology, name string) bool {
	return len(t.Components) > 0 && !strings.ContainsAny(entry.Match, "*?") && t.Component(name) == nil
}

// extendedLine returns the line that adds components to one of the entry's lists, or "" if there are none to add.
func extendedLine(
	t *instrumentation.Topology,
	entry *config.Topology,
	key string,
	listed []string,
	added []*instrumentation.Component,
) string {
	if len(added) == 0 {
		return ""
	}
	names := slices.DeleteFunc(slices.Clone(listed), func(name string) bool { return isUnknown(t, entry, name) })
	for _, c := range added {
		names = append(names, c.Name)
	}
	return listLine(key, names)
}

// UnknownNames returns a sentence for each component that the entry opts in and the topology lacks.
func UnknownNames(t *instrumentation.Topology, entry *config.Topology) (notes []string) {
	report := func(key string, names []string) {
		for _, name := range names {
			if isUnknown(t, entry, name) {
				notes = append(notes, fmt.Sprintf("%s names %q, and it has no such component.", key, name))
			}
		}
	}
	report("stateless", entry.Stateless)
	report("resizable", entry.Resizable)
	return notes
}

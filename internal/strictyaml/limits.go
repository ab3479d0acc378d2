package strictyaml

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

func tooDeep() string { return fmt.Sprintf("nested deeper than the limit of %d levels", maxDepth) }

// checkLimits walks the file as decoding will, aliases expanded, and stops at the first
// limit. Decoding can then recurse without care.
func checkLimits(root *yaml.Node) *Fault {
	var nodes, size int
	var walk func(n *yaml.Node, above []*yaml.Node, pathSize int) *Fault
	walk = func(n *yaml.Node, above []*yaml.Node, pathSize int) *Fault {
		line := n.Line
		if n.Kind == yaml.AliasNode {
			if slices.Contains(above, n.Alias) {
				return refusal(line, "the alias *%s is inside its own anchor", n.Value)
			}
			n = n.Alias
		}
		nodes++
		size += pathSize + len(n.Value)
		switch {
		case len(above) > maxDepth:
			return refusal(line, "%s", tooDeep())
		case nodes > maxNodes || size > maxExpandedSize:
			return refusal(
				line,
				"with its aliases expanded, the file is over the limit of %d keys and values or %d MiB",
				maxNodes,
				maxExpandedSize>>20,
			)
		}
		above = append(above, n)
		for i, child := range n.Content {
			childPath := pathSize + 1
			if n.Kind == yaml.MappingNode && i%2 == 1 {
				childPath += len(resolve(n.Content[i-1]).Value)
			}
			if fault := walk(child, above, childPath); fault != nil {
				return fault
			}
		}
		return nil
	}
	return walk(root, make([]*yaml.Node, 0, maxDepth+1), 0)
}

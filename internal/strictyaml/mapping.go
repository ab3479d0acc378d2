package strictyaml

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// pair is a key of a mapping with its value.
type pair struct {
	key, path   string
	node, value *yaml.Node
	fault       error
}

// pairs records a mapping's keys, merged ones included, and returns the sound ones.
func (d *decoder) pairs(path string, n *yaml.Node) []pair {
	var sound []pair
	for _, p := range d.collect(path, n, map[string]bool{}) {
		d.enter(path, p.path, p.node)
		if p.fault != nil {
			d.at(p.path).set = true
			d.reject(p.path, p.fault)
			continue
		}
		sound = append(sound, p)
	}
	return sound
}

// collect lists the keys not yet taken: a mapping's own come before merged ones, and an
// earlier merge before a later one.
func (d *decoder) collect(path string, n *yaml.Node, taken map[string]bool) []pair {
	var pairs []pair
	var merges []*yaml.Node
	lines := map[string]int{}
	for i := 0; i+1 < len(n.Content); i += 2 {
		node, value := n.Content[i], n.Content[i+1]
		key := resolve(node)
		p := pair{key: key.Value, path: join(path, key.Value), node: node, value: value, fault: checkKey(key, value)}
		if key.Kind != yaml.ScalarNode {
			d.stray(path, path, node, `a key must be plain text; put a value that starts with "{{" in quotes`)
			continue
		}
		if number, ok := splitNumber(n, i); ok {
			p.fault = commaFault(number)
			i += 2
		}
		if first, ok := lines[p.key]; ok {
			d.stray(path, p.path, node, fmt.Sprintf("duplicate key; it is already set on line %d", first))
			continue
		}
		lines[p.key] = node.Line
		switch {
		case key.Tag == mergeTag && resolve(value).Kind == yaml.SequenceNode:
			merges = resolve(value).Content
		case key.Tag == mergeTag:
			merges = []*yaml.Node{value}
		case !taken[p.key]:
			taken[p.key] = true
			pairs = append(pairs, p)
		}
	}
	for _, source := range merges {
		if resolve(source).Kind != yaml.MappingNode {
			d.stray(path, join(path, "<<"), source, "only mappings can be merged")
			continue
		}
		pairs = append(pairs, d.collect(path, resolve(source), taken)...)
	}
	return pairs
}

// stray adds a fault at a node that has no place of its own, such as a repeated key.
func (d *decoder) stray(parent, path string, n *yaml.Node, message string) {
	(&place{parent: d.at(parent)}).mark()
	if key := (report{n, message}); !d.reported[key] {
		d.reported[key] = true
		d.faults = append(d.faults, Fault{File: d.file, Line: n.Line, Path: path, Message: message})
	}
}

func checkKey(key, value *yaml.Node) error {
	// In braces, a:1 parses as a key without a value, which would count as left out.
	if key.Style == 0 && isNull(value) && strings.ContainsAny(key.Value, ":=") {
		return errors.New(`write "key: value", with a space after the colon`)
	}
	return checkText(key)
}

// splitNumber notices {a: 0,8}, which parses as a: 0 followed by a key 8 without a value.
func splitNumber(n *yaml.Node, i int) (string, bool) {
	if n.Style&yaml.FlowStyle == 0 || i+3 >= len(n.Content) || !isNull(n.Content[i+3]) {
		return "", false
	}
	before, after := n.Content[i+1].Value, n.Content[i+2].Value
	if before == "" || after == "" || !isDigit(before[len(before)-1]) || !isDigit(after[0]) {
		return "", false
	}
	return before + "," + after, true
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

package starter

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weir-sidecar/weir/sidecar/config"
)

// writeAccess leaves out what is the default.
func writeAccess(b *strings.Builder, c config.Config) error {
	type access struct {
		Engine config.Engine `yaml:"engine"`
		Kafka  config.Kafka  `yaml:"kafka"`
	}
	defaults := config.Default()
	defaults.Engine = config.Engine{Storm: config.DefaultStorm(), Heron: config.DefaultHeron("")}
	// The new file has no tenants.
	if written := (config.Config{Engine: c.Engine}); written.MultiTenant() {
		defaults.DistrustSubmitters(func(string) bool { return false })
	}
	var given, usual yaml.Node
	if err := given.Encode(access{c.Engine, c.Kafka}); err != nil {
		return err
	} else if err := usual.Encode(access{defaults.Engine, defaults.Kafka}); err != nil {
		return err
	}
	prune(&given, &usual)
	encoder := yaml.NewEncoder(b)
	encoder.SetIndent(2)
	if err := encoder.Encode(&given); err != nil {
		return err
	}
	return encoder.Close()
}

// prune keeps a mapping that it has emptied, since "tls: {}" turns TLS on.
func prune(node, usual *yaml.Node) {
	if node.Kind == yaml.SequenceNode {
		for _, item := range node.Content {
			prune(item, &yaml.Node{})
		}
	}
	if node.Kind != yaml.MappingNode {
		return
	}
	var kept []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		value, byDefault := pair[1], valueOf(usual, pair[0].Value)
		if unset := value.Kind == yaml.ScalarNode && (value.Value == "" || value.Tag == "!!null"); !unset && !same(value, byDefault) {
			prune(value, byDefault)
			kept = append(kept, pair...)
		}
	}
	node.Content = kept
}

func valueOf(mapping *yaml.Node, key string) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if mapping.Kind == yaml.MappingNode && pair[0].Value == key {
			return pair[1]
		}
	}
	return &yaml.Node{}
}

func same(a, b *yaml.Node) bool {
	var first, second any
	return a.Decode(&first) == nil && b.Decode(&second) == nil && reflect.DeepEqual(first, second)
}

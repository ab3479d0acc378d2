package starter

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// writeAccess writes the keys engine and kafka, without their defaults.
func writeAccess(b *strings.Builder, c config.Config, driver engine.Driver) error {
	type access struct {
		Engine map[string]engine.Config `yaml:"engine"`
		Kafka  config.Kafka             `yaml:"kafka"`
	}
	accessOf := func(c config.Config) access {
		return access{map[string]engine.Config{c.Engine.Name: c.Engine.Config}, c.Kafka}
	}
	defaults := config.Default()
	defaults.Engine = config.Engine{Name: driver.Name(), Config: driver.NewConfig()}
	// The new file has no tenants, so only the engine can make its cluster multi-tenant.
	if c.Engine.Traits().Authenticates {
		defaults.RestrictDefaults(func(string) bool { return false })
	}
	var given, usual yaml.Node
	if err := given.Encode(accessOf(c)); err != nil {
		return err
	} else if err := usual.Encode(accessOf(defaults)); err != nil {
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
		unset := value.Kind == yaml.ScalarNode && (value.Value == "" || value.Tag == "!!null")
		if !unset && !same(value, byDefault) {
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

package loop

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// maxSuggestion bounds the text that a topology can put into a note.
const maxSuggestion = 2000

// restrict empties a subscription whose topics a tenant chose and the operator did not allow.
// Weir may have rights to topics that the tenant has not.
func restrict(c *config.Config, entry config.Topology, spout string, s engine.Subscription) engine.Subscription {
	source := entry.Sources[spout]
	if !c.MultiTenant() || len(source.Topics) > 0 || source.Pattern != "" {
		return s
	}
	// A pattern, or a search of the group's commits, could lead to any topic.
	onlyNamed := len(s.Topics) > 0 && s.Pattern == ""
	if onlyNamed && !slices.ContainsFunc(s.Topics, func(topic string) bool { return !entry.AllowsTopic(topic) }) {
		return s
	}
	line := sourcesLine(spout, s, s.Configured || !c.Kafka.Discover)
	refusal := "the operator has not allowed its topics; to allow them, add to its entry " + line
	return engine.Subscription{Refusal: refusal}
}

// sourcesLine returns the YAML that allows what a spout reads.
func sourcesLine(spout string, s engine.Subscription, withBrokers bool) string {
	var keys []string
	if withBrokers && len(s.Brokers) > 0 {
		keys = append(keys, "brokers: "+flow(withoutProtocols(s.Brokers)))
	}
	if len(s.Topics) > 0 {
		keys = append(keys, "topics: "+flow(s.Topics))
	}
	if s.Pattern != "" {
		keys = append(keys, "pattern: "+flow(s.Pattern))
	}
	if len(s.Topics) == 0 && s.Pattern == "" {
		keys = append(keys, "topics: [TOPIC]")
	}
	line := fmt.Sprintf("sources: {%s: {%s}}", flow(spout), strings.Join(keys, ", "))
	if len(line) > maxSuggestion {
		return "sources: {SPOUT: {brokers: [HOST:PORT], topics: [TOPIC]}}"
	}
	return line
}

// flow quotes a topology's own text, so that it cannot add keys to the line. JSON is YAML.
func flow(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// withoutProtocols takes a prefix such as SSL:// off each address.
func withoutProtocols(brokers []string) []string {
	addresses := slices.Clone(brokers)
	for i, broker := range brokers {
		if _, address, found := strings.Cut(broker, "://"); found {
			addresses[i] = address
		}
	}
	return addresses
}

package storm

import (
	"bytes"
	"encoding/binary"
	"strings"

	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/plugins/engine"
)

func (v *view) Subscription(topology, spout string) (s engine.Subscription, found bool) {
	if t := v.topologies[topology]; t != nil {
		s, found = t.subscriptions[spout]
		s.Positions = t.positions[spout]
	}
	return s, found
}

// readSubscriptions takes these few settings and no others. The rest hold credentials,
// and paths and class names of their owner's choosing.
func readSubscriptions(definition nimbus.Definition) map[string]engine.Subscription {
	found := map[string]engine.Subscription{}
	for name, spout := range definition.Spouts {
		conf := settings(spout.Settings)
		if _, isKafka := conf["config.topics"]; isKafka {
			isolation := strings.TrimSpace(conf.text("config.isolation.level"))
			found[name] = engine.Subscription{
				Brokers:       splitList(conf.text("config.bootstrap.servers")),
				Protocol:      strings.ToUpper(conf.text("config.security.protocol")),
				Topics:        splitList(conf.text("config.topics")),
				Pattern:       topicPattern(spout.Code.Serialized),
				Group:         conf.text("config.groupid"),
				ReadCommitted: strings.EqualFold(isolation, "read_committed"),
			}
		}
	}
	return found
}

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}

// topicPattern finds the pattern of a spout that has one, which its settings leave out.
// Nothing is deserialized: after the description of its class, Java writes a Pattern as
// an end mark, four bytes of flags, and a string.
func topicPattern(serialized []byte) string {
	const (
		caseInsensitive = 2
		maxClassLength  = 64
	)
	_, rest, _ := bytes.Cut(serialized, []byte("subscription.PatternTopicFilter"))
	_, rest, _ = bytes.Cut(rest, []byte("java.util.regex.Pattern"))
	_, rest, _ = bytes.Cut(rest, []byte("\x00\x07pattern"))
	end := bytes.Index(rest[:min(len(rest), maxClassLength)], []byte("xp\x00\x00"))
	if end < 0 || len(rest) < end+9 || rest[end+6] != 't' {
		return ""
	}
	flags := binary.BigEndian.Uint32(rest[end+2:])
	length := int(binary.BigEndian.Uint16(rest[end+7:]))
	text := rest[end+9:]
	switch {
	case length > len(text) || flags&^caseInsensitive != 0:
		return ""
	case flags == caseInsensitive:
		return "(?i)" + string(text[:length])
	default:
		return string(text[:length])
	}
}

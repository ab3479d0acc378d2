package storm

import (
	"fmt"

	"github.com/weir-sidecar/weir/integration/internal/nimbus"
)

// keyedGroupings let a bolt count on seeing all tuples of a key, or of a stream.
var keyedGroupings = map[nimbus.Grouping]string{
	nimbus.GroupingFields:     "a fields",
	nimbus.GroupingPartialKey: "a partial-key",
	nimbus.GroupingGlobal:     "a global",
	nimbus.GroupingAll:        "an all",
}

// whyStateful says why a bolt may keep state in its own fields, or returns "".
func whyStateful(bolt nimbus.Component) string {
	for _, input := range bolt.Inputs {
		ofStorm := isSystemComponent(input.Stream.Component) || isControl(input.Stream.Name)
		if kind, keyed := keyedGroupings[input.Grouping]; keyed && !ofStorm {
			return "it is fed by " + kind + " grouping"
		}
	}
	return ""
}

const kafkaConfigClass = "org.apache.storm.kafka.spout.KafkaSpoutConfig"

// kafkaLosses are the constants with which a KafkaSpout loses records in a restart, even if it gives message ids.
var kafkaLosses = []struct {
	constants []string
	loss      string
}{
	{[]string{"AT_MOST_ONCE", "NO_GUARANTEE"}, "the records that %s has committed before they were processed (%s)"},
	{
		[]string{"LATEST", "UNCOMMITTED_LATEST"},
		"the unread records of any partition that %s has not committed yet (%s)",
	},
}

// kafkaSpoutLoses returns what a restart loses because of a KafkaSpout's configuration.
func kafkaSpoutLoses(name string, c nimbus.Component) (losses []string) {
	if !containsClass(c, kafkaConfigClass) {
		return nil
	}
	for _, kind := range kafkaLosses {
		for _, constant := range kind.constants {
			if containsConstant(c, constant) {
				losses = append(losses, fmt.Sprintf(kind.loss, name, constant))
			}
		}
	}
	return losses
}

// containsConstant looks for an enum's constant, which Java writes as a tag, two bytes of length, and the name.
func containsConstant(c nimbus.Component, constant string) bool {
	return containsClass(c, "t\x00"+string(rune(len(constant)))+constant)
}

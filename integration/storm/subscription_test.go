package storm

import (
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
	"github.com/weir-sidecar/weir/plugins/engine"
)

func TestAKafkaSpoutSaysWhatItReads(t *testing.T) {
	c, socket := probedCluster(t)
	c.change(func(top *nimbustest.Topology) {
		conf := top.Definition.Spouts["words"].Settings
		conf["config.topics"], conf["config.groupid"], conf["config.bootstrap.servers"] = "a,b", "g", "k1:9092, k2:9092"
		conf["config.security.protocol"], conf["config.sasl.jaas.config"] = "ssl", "secret"
		conf["config.isolation.level"] = "read_committed"
	})
	c.probe(socket, topologyID, 6700, func(s int64) []message {
		return []message{
			executor(1, 1, s),
			executor(6, 6, s).Child(17, message{}.Child(1, message("a")).Number(2, 3).Number(3, 100*s)),
		}
	})
	c.look()
	s, _ := c.Subscription(topologyID, "words")
	same(t, "the subscription", s, engine.Subscription{
		Brokers: []string{"k1:9092", "k2:9092"}, Protocol: "SSL", Topics: []string{"a", "b"}, Group: "g",
		Positions: []engine.Position{{Topic: "a", Partition: 3, Next: 300}}, ReadCommitted: true,
	})
	_, found := c.Subscription(topologyID, "count")
	same(t, "a bolt has one", found, false)
	// This probe has not said that it would obey.
	c.wantRefused("no probe that would restart it", instrumentation.Target{
		Knob: instrumentation.Restart, Subject: host + ":6700", To: 1,
	})
	c.wantRefused("no worker at", instrumentation.Target{Knob: instrumentation.Restart, Subject: host + ":1", To: 1})
}

func TestAPatternIsReadFromTheSerializedSpout(t *testing.T) {
	const class = "subscription.PatternTopicFilter...sr\x00\x17java.util.regex.Pattern" +
		"Fg\xd5knI\x02\r\x02\x00\x02I\x00\x05flagsL\x00\x07patternq\x00~\x00\x05xp\x00\x00\x00"
	whole := class + "\x00t\x00\x04a-.*sr"
	for serialized, pattern := range map[string]string{
		whole: "a-.*", class + "\x02t\x00\x01a": "(?i)a", class + "\x10t\x00\x01a": "", whole[31:]: "",
	} {
		same(t, "the pattern", topicPattern([]byte(serialized)), pattern)
	}
	for cut := range len(whole) - 2 {
		same(t, "the pattern of a part", topicPattern([]byte(whole[:cut])), "")
	}
}

//go:build cluster

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/kafka"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// gauged is a spout that does not exist, for which a real gauge asks the real broker.
type gauged struct {
	t     *testing.T
	gauge *kafka.Gauge
	engine.Subscription
}

func newGauged(t *testing.T, s engine.Subscription, clusters ...kafka.Cluster) *gauged {
	if s.Brokers == nil {
		s.Brokers = []string{shared.Cluster.Kafka}
	}
	g := &gauged{t, kafka.New(kafka.Options{Clusters: clusters}), s}
	t.Cleanup(func() { check(t, g.gauge.Close()) })
	return g
}

type gaugeReading struct {
	instrumentation.Source
	Notes   string
	History instrumentation.History
}

func (g *gauged) await(what string, met func(gaugeReading) bool) gaugeReading {
	g.t.Helper()
	return must(rig.Await(bounded(g.t), what, func() (gaugeReading, error) {
		ctx, cancel := context.WithTimeout(g.t.Context(), time.Second)
		defer cancel()
		topology := instrumentation.Topology{
			ID: "job-1",
			Components: []instrumentation.Component{
				{
					Name:      "spout",
					Role:      instrumentation.Spout,
					Executors: []instrumentation.Executor{{FirstTask: 1, LastTask: 2}},
				},
			},
		}
		g.gauge.Measure(ctx, []engine.Reader{
			{Topology: &topology, Spout: &topology.Components[0], Subscription: g.Subscription, WantsHistory: true},
		})
		return gaugeReading{topology.Components[0].Source, strings.Join(topology.Notes, " "), topology.History}, nil
	}, met))(g.t)
}

func (g *gauged) awaitNote(part string) gaugeReading {
	g.t.Helper()
	return g.await("the note "+part, func(r gaugeReading) bool { return strings.Contains(r.Notes, part) })
}

func (g *gauged) awaitBacklog(records float64) {
	g.t.Helper()
	g.await(fmt.Sprint("a backlog of ", records), func(r gaugeReading) bool { return r.Backlog.Or(-1) == records })
}

func commitAt(t *testing.T, group, topic string, offset rdkafka.Offset, metadata string) {
	request := []rdkafka.ConsumerGroupTopicPartitions{
		{Group: group, Partitions: []rdkafka.TopicPartition{{Topic: &topic, Offset: offset, Metadata: &metadata}}},
	}
	admin := kafkaAdmin(t)
	must(rig.Await(bounded(t), "a commit", func() (rdkafka.AlterConsumerGroupOffsetsResult, error) {
		return admin.AlterConsumerGroupOffsets(bounded(t), request)
	}, func(r rdkafka.AlterConsumerGroupOffsetsResult) bool {
		return r.ConsumerGroupsTopicPartitions[0].Partitions[0].Error == nil
	}))(t)
}

func TestTopicsAreFoundByPatternOrByCommits(t *testing.T) {
	trace := filepath.Join(t.TempDir(), "load.csv")
	check(t, os.WriteFile(trace, []byte("rate\r\n500\r\n500\r\n500\r\n"), 0o600))
	for _, topic := range []string{"logs-a", "logs-b", "old-logs-c"} {
		// Two minutes in a fifth of a second.
		produceAll(t, "--topic", topic, "--partitions", "1", "--trace", trace, "--step", "1m", "--speed", "600")
	}
	commitAt(t, "both", "logs-a", 10, `{"topologyId":"job-1","taskId":2}`)
	commitAt(t, "both", "logs-b", 20, `{"topologyId":"job-1","taskId":7}`)
	newGauged(t, engine.Subscription{Pattern: `logs-\w`, Group: "both"}).awaitBacklog(90 + 80)
	newGauged(t, engine.Subscription{Group: "both"}).awaitBacklog(90)
}

func TestThePastLoadIsReadFromOffsetsByTimestamp(t *testing.T) {
	const step, steps = 10 * time.Minute, 2 * 24 * 6
	topic, end := "two-days", time.Now().Truncate(step)
	must(kafkaAdmin(t).CreateTopics(bounded(t),
		[]rdkafka.TopicSpecification{{Topic: topic, NumPartitions: 3, ReplicationFactor: 1}}))(t)
	producer := must(rdkafka.NewProducer(&rdkafka.ConfigMap{
		"bootstrap.servers": shared.Cluster.Kafka, "go.delivery.reports": false,
	}))(t)
	defer producer.Close()
	var want []float64
	for i := range steps {
		records := 10 + i%50
		for n := range records {
			check(t, producer.Produce(&rdkafka.Message{
				TopicPartition: rdkafka.TopicPartition{Topic: &topic, Partition: int32(n % 3)},
				Timestamp:      end.Add(time.Duration(i-steps)*step + time.Duration(n)*time.Second),
			}, nil))
		}
		want = append(want, float64(records)/step.Seconds())
	}
	if left := producer.Flush(60_000); left > 0 {
		t.Fatalf("%d records were not sent", left)
	}
	began := time.Now()
	h := newGauged(t, engine.Subscription{Topics: []string{topic}}).
		await("its history", func(r gaugeReading) bool { return len(r.History.Rates) > 0 }).History
	t.Logf("%d steps after %s", len(h.Rates), time.Since(began))
	// The topic's first step may be a part of one, and a new step may have begun.
	if !h.Start.Equal(end.Add((1-steps)*step)) || len(h.Rates) < steps-1 || !slices.Equal(h.Rates[:steps-1], want[1:]) {
		t.Errorf("got %v from %s; want %v up to %s", h.Rates, h.Start, want[1:], end)
	}
}

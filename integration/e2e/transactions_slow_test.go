//go:build cluster && slow

package e2e

import (
	"fmt"
	"testing"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// beginTransaction writes records, and leaves their transaction open.
func beginTransaction(t *testing.T, topic string, records int) *rdkafka.Producer {
	producer := must(rdkafka.NewProducer(&rdkafka.ConfigMap{
		"bootstrap.servers": shared.Cluster.Kafka, "transactional.id": fmt.Sprint(topic, records),
		"transaction.timeout.ms": 600_000, "log_level": 0,
	}))(t)
	t.Cleanup(producer.Close)
	check(t, producer.InitTransactions(bounded(t)))
	check(t, producer.BeginTransaction())
	delivered := make(chan rdkafka.Event, records)
	for range records {
		check(t, producer.Produce(&rdkafka.Message{TopicPartition: rdkafka.TopicPartition{Topic: &topic}}, delivered))
	}
	for range records {
		check(t, (<-delivered).(*rdkafka.Message).TopicPartition.Error)
	}
	return producer
}

func TestTransactionsAreNoBacklogUntilTheyEndAndTheirMarkersHaveNoAge(t *testing.T) {
	const topic = "transactions"
	produceAll(t, "--topic", topic, "--partitions", "1", "--rate", "0", "--for", "1ms")
	first, second := beginTransaction(t, topic, 100), beginTransaction(t, topic, 50)
	spout := engine.Subscription{Topics: []string{topic}, Positions: []engine.Position{{Topic: topic}}}
	newGauged(t, spout).awaitBacklog(150)
	spout.ReadCommitted = true
	g := newGauged(t, spout)
	g.awaitBacklog(0)

	check(t, first.CommitTransaction(bounded(t)))
	g.awaitBacklog(100)
	check(t, second.CommitTransaction(bounded(t)))
	g.awaitBacklog(150 + 2)
	g.Positions[0].Next = 150
	r := g.await("the markers alone", func(r gaugeReading) bool { return r.Backlog == instrumentation.Known(2.0) })
	if r.BacklogAge.Or(-1) != 0 {
		t.Errorf("%+v", r)
	}
}

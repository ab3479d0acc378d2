//go:build cgo

package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

const (
	sendEvery      = 25 * time.Millisecond
	produceTimeout = 30 * time.Second
)

// sender is the client of [Produce].
type sender struct {
	client
	producer *rdkafka.Producer
	// These count the records that the brokers took, and did not.
	delivered, refused atomic.Int64
}

func newSender(s settings) (*sender, error) {
	conf := configMap(s)
	conf["go.produce.channel.size"], conf["go.delivery.report.fields"] = 1, "none"
	producer, err := rdkafka.NewProducer(&conf)
	if err != nil {
		return nil, err
	}
	c := &sender{client: client{closeOwner: producer.Close}, producer: producer}
	c.AdminClient, err = rdkafka.NewAdminClientFromProducer(producer)
	if err != nil {
		producer.Close()
		return nil, err
	}
	c.events.Go(c.listen)
	return c, nil
}

func (c *sender) listen() {
	for event := range c.producer.Events() {
		switch report, isReport := event.(*rdkafka.Message); {
		case !isReport:
			c.noteError(event)
		case report.TopicPartition.Error != nil:
			c.refused.Add(1)
			c.latest.Store(&clientError{report.TopicPartition.Error, time.Now()})
		default:
			c.delivered.Add(1)
		}
	}
}

func produce(ctx context.Context, load Load) (Produced, error) {
	c, err := newSender(settings{
		"bootstrap.servers":  load.Broker,
		"linger.ms":          "5",
		"message.timeout.ms": fmt.Sprint(produceTimeout.Milliseconds()),
	})
	if err != nil {
		return Produced{}, err
	}
	defer c.close()
	partitions, err := c.prepareTopic(ctx, load)
	if err != nil {
		return Produced{}, fmt.Errorf("prepare topic %s at %s: %w",
			load.Topic, load.Broker, explain(err, c.recentError(), produceTimeout))
	}
	if load.Started != nil {
		load.Started()
	}
	sent, elapsed, err := c.send(ctx, load, partitions)
	for tick := time.Tick(sendEvery); err == nil && c.delivered.Load() < sent; <-tick {
		err = c.refusal()
	}
	return Produced{c.delivered.Load(), elapsed}, err
}

func (c *sender) refusal() error {
	if c.refused.Load() == 0 {
		return nil
	}
	return errors.Join(errors.New("the broker does not take the records"), c.recentError())
}

// prepareTopic returns once each partition has a leader.
func (c *sender) prepareTopic(ctx context.Context, load Load) (partitions int, _ error) {
	ctx, cancel := context.WithTimeout(ctx, produceTimeout)
	defer cancel()
	for tick := time.Tick(4 * sendEvery); ; <-tick {
		have, err := c.partitions(ctx, []string{load.Topic})
		var results []rdkafka.TopicResult
		switch {
		case err != nil:
		case len(have) == 0:
			results, err = c.CreateTopics(ctx, []rdkafka.TopicSpecification{
				{Topic: load.Topic, NumPartitions: load.Partitions, ReplicationFactor: 1},
			})
		case len(have) < load.Partitions:
			results, err = c.CreatePartitions(ctx, []rdkafka.PartitionsSpecification{
				{Topic: load.Topic, IncreaseTo: load.Partitions},
			})
		default:
			if _, leaderless := c.ends(ctx, have); leaderless == nil {
				return len(have), nil
			}
		}
		for _, r := range results {
			// Someone else, or the last attempt, may have done it.
			code := r.Error.Code()
			if code != rdkafka.ErrNoError && code != rdkafka.ErrTopicAlreadyExists &&
				(code != rdkafka.ErrInvalidPartitions || len(have) == 0) {
				err = r.Error
			}
		}
		if err != nil {
			return 0, err
		}
	}
}

// send goes by the clock, so that a late tick loses nothing.
func (c *sender) send(ctx context.Context, load Load, partitions int) (sent int64, elapsed time.Duration, _ error) {
	var due float64
	for began, tick := time.Now(), time.Tick(sendEvery); load.For == 0 || elapsed < load.For; {
		select {
		case <-ctx.Done():
			return sent, elapsed, nil
		case <-tick:
		}
		now := time.Since(began)
		if load.For > 0 {
			now = min(now, load.For)
		}
		due, elapsed = due+load.Rate((elapsed+now)/2)*(now-elapsed).Seconds(), now
		for ; float64(sent)+0.5 < due; sent++ {
			to := partition{load.Topic, int32(sent % int64(partitions))}
			message := &rdkafka.Message{TopicPartition: to.wire(), Value: load.Record()}
			if err := c.producer.Produce(message, nil); err != nil {
				return sent, elapsed, fmt.Errorf("the broker does not keep up with %.0f records a second: %w",
					load.Rate(elapsed), err)
			}
		}
		if err := c.refusal(); err != nil {
			return sent, elapsed, err
		}
	}
	return sent, elapsed, nil
}

//go:build cgo

package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/sourcegraph/conc"
)

const errorLifetime = time.Minute

// client asks through a consumer or a producer, since an admin client by itself has nobody to hear
// its errors, which then pile up.
type client struct {
	*rdkafka.AdminClient
	closeOwner func()
	events     conc.WaitGroup
	latest     atomic.Pointer[clientError]
}

type clientError struct {
	error
	at time.Time
}

// dial makes a consumer that never subscribes. In any client without a group, librdkafka crashes
// the process when a broker that is asked for commits answers that it is not their coordinator.
func dial(s settings) (brokers, error) {
	conf := configMap(s)
	conf["enable.auto.commit"], conf["go.events.channel.enable"] = false, true
	consumer, err := rdkafka.NewConsumer(&conf)
	if err != nil && s["sasl.mechanism"] == "GSSAPI" && strings.HasPrefix(rdkafka.LibrdkafkaLinkInfo, "static") {
		return nil, errors.New(
			`the librdkafka that is built in has no Kerberos; "make build LIBRDKAFKA=system" uses the system's`,
		)
	} else if err != nil {
		return nil, err
	}
	c := &client{closeOwner: func() { _ = consumer.Close() }}
	c.AdminClient, err = rdkafka.NewAdminClientFromConsumer(consumer)
	if err != nil {
		c.closeOwner()
		return nil, err
	}
	events := consumer.Events() //nolint:staticcheck // Polling by hand would only copy what feeds this channel.
	c.events.Go(func() {
		for event := range events {
			c.noteError(event)
		}
	})
	return c, nil
}

func configMap(s settings) rdkafka.ConfigMap {
	conf := rdkafka.ConfigMap{
		"client.id": "weir", "allow.auto.create.topics": false, "enable.metrics.push": false, "log_level": 0,
		"socket.keepalive.enable": true, "reconnect.backoff.max.ms": 2000,
		// A producer's default sets aside a million places.
		"go.events.channel.size": 1024,
	}
	for key, value := range s {
		conf[key] = value
	}
	return conf
}

func (c *client) noteError(event rdkafka.Event) {
	// That all brokers are down only sums up the errors that say why, and the client's own group is of no account.
	e, isError := event.(rdkafka.Error)
	if isError && e.Code() != rdkafka.ErrAllBrokersDown && e.Code() != rdkafka.ErrGroupAuthorizationFailed {
		cause, _, _ := strings.Cut(e.Error(), " (after ")
		c.latest.Store(&clientError{fmt.Errorf("%.400s", cause), time.Now()})
	}
}

func (c *client) recentError() error {
	if m := c.latest.Load(); m != nil && time.Since(m.at) < errorLifetime {
		return m.error
	}
	return nil
}

func (c *client) close() {
	c.Close()
	c.closeOwner()
	c.events.Wait()
}

// left is for librdkafka, which would otherwise keep a request for a minute after it was given up.
func left(ctx context.Context) time.Duration {
	deadline, _ := ctx.Deadline()
	return max(time.Until(deadline), time.Millisecond)
}

func within(ctx context.Context) rdkafka.AdminOptionRequestTimeout {
	return rdkafka.SetAdminRequestTimeout(left(ctx))
}

// failed gives the client's many ways of running out of time one name.
func failed(operation string, err error) error {
	late := []rdkafka.ErrorCode{
		rdkafka.ErrTimedOut,
		rdkafka.ErrTimedOutQueue,
		rdkafka.ErrTransport,
		rdkafka.ErrAllBrokersDown,
	}
	if cause, ok := errors.AsType[rdkafka.Error](err); ok && slices.Contains(late, cause.Code()) {
		err = context.DeadlineExceeded
	}
	return fmt.Errorf("%s: %w", operation, err)
}

func (c *client) topics(ctx context.Context) ([]string, error) {
	metadata, err := c.GetMetadata(nil, true, int(left(ctx).Milliseconds()))
	if err != nil {
		return nil, failed("list the topics", err)
	}
	return slices.Collect(maps.Keys(metadata.Topics)), nil
}

func (c *client) partitions(ctx context.Context, topics []string) (list []partition, _ error) {
	result, err := c.DescribeTopics(ctx, rdkafka.NewTopicCollectionOfTopicNames(topics), within(ctx))
	if err != nil {
		return nil, failed("describe the topics", err)
	}
	for _, topic := range result.TopicDescriptions {
		if code := topic.Error.Code(); code != rdkafka.ErrNoError && code != rdkafka.ErrUnknownTopicOrPart {
			return nil, failed("describe topic "+topic.Name, topic.Error)
		}
		for _, p := range topic.Partitions {
			list = append(list, partition{topic.Name, int32(p.Partition)})
		}
	}
	return list, nil
}

func (p partition) wire() rdkafka.TopicPartition {
	return rdkafka.TopicPartition{Topic: &p.topic, Partition: p.number}
}

func (c *client) starts(ctx context.Context, of []partition) (map[partition]int64, error) {
	return c.offsets(ctx, of, rdkafka.EarliestOffsetSpec, rdkafka.IsolationLevelReadUncommitted)
}

func (c *client) ends(ctx context.Context, of []partition) (map[partition]int64, error) {
	return c.offsets(ctx, of, rdkafka.LatestOffsetSpec, rdkafka.IsolationLevelReadUncommitted)
}

func (c *client) stableEnds(ctx context.Context, of []partition) (map[partition]int64, error) {
	return c.offsets(ctx, of, rdkafka.LatestOffsetSpec, rdkafka.IsolationLevelReadCommitted)
}

func (c *client) offsetsAt(ctx context.Context, of []partition, at time.Time) (map[partition]int64, error) {
	return c.offsets(ctx, of, rdkafka.NewOffsetSpecForTimestamp(at.UnixMilli()), rdkafka.IsolationLevelReadUncommitted)
}

func (c *client) offsets(
	ctx context.Context, of []partition, edge rdkafka.OffsetSpec, isolation rdkafka.IsolationLevel,
) (map[partition]int64, error) {
	request := make(map[rdkafka.TopicPartition]rdkafka.OffsetSpec, len(of))
	for _, p := range of {
		request[p.wire()] = edge
	}
	result, err := c.ListOffsets(ctx, request, within(ctx), rdkafka.SetAdminIsolationLevel(isolation))
	if err != nil {
		return nil, failed("list the offsets", err)
	}
	offsets := make(map[partition]int64, len(of))
	for p, info := range result.ResultInfos {
		if info.Error.Code() != rdkafka.ErrNoError {
			return nil, failed(fmt.Sprintf("list the offsets of partition %d of %s", p.Partition, *p.Topic), info.Error)
		}
		if info.Offset >= 0 {
			offsets[partition{*p.Topic, p.Partition}] = int64(info.Offset)
		}
	}
	return offsets, nil
}

func (c *client) commits(ctx context.Context, group string, of []partition) (map[partition]commit, error) {
	request := rdkafka.ConsumerGroupTopicPartitions{Group: group}
	for _, p := range of {
		request.Partitions = append(request.Partitions, p.wire())
	}
	result, err := c.ListConsumerGroupOffsets(ctx, []rdkafka.ConsumerGroupTopicPartitions{request}, within(ctx))
	commits := map[partition]commit{}
	for _, answer := range result.ConsumerGroupsTopicPartitions {
		for _, p := range answer.Partitions {
			switch {
			case p.Error != nil:
				err = p.Error
			case p.Offset >= 0 && p.Metadata != nil:
				commits[partition{*p.Topic, p.Partition}] = commit{int64(p.Offset), *p.Metadata}
			case p.Offset >= 0:
				commits[partition{*p.Topic, p.Partition}] = commit{offset: int64(p.Offset)}
			}
		}
	}
	if err != nil {
		return nil, failed(fmt.Sprintf("list the commits of group %.200q", group), err)
	}
	return commits, nil
}

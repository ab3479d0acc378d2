package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/internal/text"
	"github.com/weir-sidecar/weir/plugins/engine"
)

const (
	maxPartitions    = 20_000
	maxPatternLength = 255
	// searchEvery spares the brokers, for whom a list of all topics is costly.
	searchEvery = 30 * time.Second
)

// query is what to ask about one spout. It shares nothing with the snapshot, which it may outlive.
type query struct {
	// subject differs between queries whose answers cannot be compared.
	subject string
	topics  []string
	pattern string
	group   string
	// readCommitted is set for a spout that stops at the first open transaction.
	readCommitted bool
	// Without topics or a pattern that Go can read, they are told by the spout's positions and commits.
	positioned          []string
	topology            string
	firstTask, lastTask int
}

func newQuery(r engine.Reader, to route) (query, error) {
	q := query{
		topics: r.Topics, group: r.Group, readCommitted: r.ReadCommitted, topology: r.Topology.ID,
		subject: fmt.Sprintf("%q %q %q %q", to.Brokers, r.Topics, r.Pattern, r.Group),
	}
	if len(r.Topics) > maxPartitions {
		return q, fmt.Errorf("it names %d topics, over the limit of %d", len(r.Topics), maxPartitions)
	}
	if i := slices.IndexFunc(r.Topics, func(name string) bool { return !text.IsTopic(name) }); i >= 0 {
		return q, fmt.Errorf("%.80q is not the name of a topic", r.Topics[i])
	}
	if len(r.Pattern) <= maxPatternLength {
		q.pattern = r.Pattern
	}
	if len(q.topics) > 0 {
		return q, nil
	}
	if q.group == "" && q.pattern == "" {
		return q, errors.New("neither its topics nor its group are known; give them under sources in its entry")
	}
	for _, p := range r.Positions {
		if text.IsTopic(p.Topic) {
			q.positioned = append(q.positioned, p.Topic)
		}
	}
	for i, e := range r.Spout.Executors {
		if i == 0 || e.FirstTask < q.firstTask {
			q.firstTask = e.FirstTask
		}
		q.lastTask = max(q.lastTask, e.LastTask)
	}
	return q, nil
}

// found are the topics that a spout turned out to read.
type found struct {
	topics []string
	at     time.Time
	// guessed is set if they come from its commits.
	guessed bool
}

// observation is where a spout's partitions stood at one time.
type observation struct {
	at    time.Time
	marks map[partition]marks
	// absent are topics that the spout names, and that do not exist.
	absent []string
	// commitErr is why the marks hold no commits, if that is not for lack of any.
	commitErr error
}

type marks struct {
	// end is as far as the spout may read. open counts the offsets beyond, which wait for a transaction to end.
	start, end, open int64
	// committed is negative if the group has no commit there. An unknown group looks the same.
	committed int64
}

func (q query) ask(ctx context.Context, b brokers, f *found, now func() time.Time) (observation, error) {
	if (q.pattern != "" || len(q.topics) == 0) && (len(f.topics) == 0 || now().Sub(f.at) >= searchEvery) {
		next, err := q.search(ctx, b)
		if err != nil {
			return observation{}, err
		}
		next.at = now()
		*f = next
	}
	topics := slices.Concat(q.topics, f.topics)
	if f.guessed {
		topics = append(topics, q.positioned...)
	}
	topics = slices.Compact(slices.Sorted(slices.Values(topics)))
	if len(topics) == 0 {
		return observation{}, errors.New("no topic that it reads has been found yet")
	}
	partitions, err := b.partitions(ctx, topics)
	switch {
	case err != nil:
		return observation{}, err
	case len(partitions) == 0:
		return observation{}, fmt.Errorf("there is no topic %.200s", strings.Join(topics, " or "))
	case len(partitions) > maxPartitions:
		return observation{}, fmt.Errorf("its %d partitions are over the limit of %d", len(partitions), maxPartitions)
	}
	return q.readMarks(ctx, b, partitions, now)
}

// readMarks reads the ends last, so that nothing lies beyond them.
func (q query) readMarks(
	ctx context.Context,
	b brokers,
	partitions []partition,
	now func() time.Time,
) (l observation, err error) {
	var commits map[partition]commit
	var commitErr error
	if deadline, _ := ctx.Deadline(); q.group != "" {
		// The rest is of use without them, so they may take only part of the time.
		limited, cancel := context.WithTimeout(ctx, time.Until(deadline)/2)
		commits, commitErr = b.commits(limited, q.group, partitions)
		cancel()
	}
	starts, err := b.starts(ctx, partitions)
	if err != nil {
		return l, err
	}
	var stable map[partition]int64
	if q.readCommitted {
		if stable, err = b.stableEnds(ctx, partitions); err != nil {
			return l, err
		}
	}
	asked := now()
	ends, err := b.ends(ctx, partitions)
	if err != nil {
		return l, err
	}
	l = observation{
		at:        asked.Add(now().Sub(asked) / 2),
		marks:     make(map[partition]marks, len(partitions)),
		commitErr: commitErr,
	}
	exists := map[string]bool{}
	for _, p := range partitions {
		start, hasStart := starts[p]
		end, hasEnd := ends[p]
		readable, hasReadable := end, true
		if q.readCommitted {
			readable, hasReadable = stable[p]
		}
		if !hasStart || !hasEnd || !hasReadable {
			return l, fmt.Errorf("the brokers left out partition %d of %s", p.number, p.topic)
		}
		m := marks{start: start, end: readable, open: end - readable, committed: -1}
		if c, made := commits[p]; made {
			m.committed = c.offset
		}
		l.marks[p], exists[p.topic] = m, true
	}
	l.absent = slices.DeleteFunc(slices.Clone(q.topics), func(topic string) bool { return exists[topic] })
	return l, nil
}

func (q query) search(ctx context.Context, b brokers) (f found, _ error) {
	if pattern, err := regexp.Compile("^(?:" + q.pattern + ")$"); q.pattern != "" && err == nil {
		all, err := b.topics(ctx)
		return found{
			topics: slices.DeleteFunc(all, func(topic string) bool { return !pattern.MatchString(topic) }),
		}, err
	}
	commits, err := b.commits(ctx, q.group, nil)
	for p, c := range commits {
		// Spouts may share a group. A KafkaSpout signs its commits.
		var by struct {
			Topology string `json:"topologyId"`
			Task     int    `json:"taskId"`
		}
		if json.Unmarshal([]byte(c.metadata), &by) != nil ||
			by.Topology == q.topology && by.Task >= q.firstTask && by.Task <= q.lastTask {
			f.topics = append(f.topics, p.topic)
		}
	}
	f.guessed = true
	return f, err
}

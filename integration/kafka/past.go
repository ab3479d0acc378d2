package kafka

import (
	"context"
	"maps"
	"slices"
	"time"
)

const (
	// The past is read in steps of pastStep, back to longestPast, and is of use from shortestPast on.
	pastStep, shortestPast, longestPast = 10 * time.Minute, time.Hour, 28 * 24 * time.Hour
	// maxLookups bounds the offsets that are looked up for one spout. A broker may have to read its disk for each.
	maxLookups = 250_000
	// The past ends where retention has reached partitions with maxExpired of the records.
	maxExpired = 0.05
)

// pastReader finds the rates at which records came to some partitions, from their offsets by timestamp.
type pastReader struct {
	brokers brokers
	// marks are where the partitions stood at some time after end.
	marks   map[partition]marks
	end     time.Time
	timeout time.Duration
}

// read returns the records per second in each step before the end, the latest first. It returns none if the
// timestamps are not those of the records' arrival, as in a replay of old data.
func (r pastReader) read(ctx context.Context) (rates []float64, _ error) {
	const stepsInADay = int(24 * time.Hour / pastStep)
	later, _, err := r.recordsBefore(ctx, r.end)
	steps := min(int(longestPast/pastStep), maxLookups/len(r.marks))
	for at := r.end.Add(-pastStep); err == nil && len(rates) < steps; at = at.Add(-pastStep) {
		var earlier int64
		var whole bool
		if earlier, whole, err = r.recordsBefore(ctx, at); !whole {
			break
		}
		rates, later = append(rates, float64(max(later-earlier, 0))/pastStep.Seconds()), earlier
		if len(rates) == stepsInADay && slices.Max(rates) == 0 {
			return nil, nil
		}
	}
	if err != nil || len(rates) < int(shortestPast/pastStep) {
		return nil, err
	}
	return rates, nil
}

// recordsBefore counts those that are kept from before some time. whole is false if some that came after it may have
// been deleted, or if the topics were not yet in use.
func (r pastReader) recordsBefore(ctx context.Context, at time.Time) (count int64, whole bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	offsets, err := r.brokers.offsetsAt(ctx, slices.Collect(maps.Keys(r.marks)), at)
	if err != nil {
		return 0, false, err
	}
	var kept, expired int64
	for p, m := range r.marks {
		offset, found := offsets[p]
		if !found {
			offset = m.end
		}
		count, kept = count+max(min(offset, m.end)-m.start, 0), kept+m.end-m.start
		if offset <= m.start && m.start > 0 {
			expired += m.end - m.start
		}
	}
	return count, count > 0 && float64(expired) <= maxExpired*float64(kept), nil
}

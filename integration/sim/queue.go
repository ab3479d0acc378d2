package sim

import "time"

// queue is a durable source. It knows when its tuples came, to tell the age of
// the oldest one that is unread.
type queue struct {
	// waiting is all that has not been acked, and inFlight the part that was read.
	waiting, inFlight float64
	batches           []batch
}

// batch is what is left of the tuples that came evenly during one step.
type batch struct {
	from, to time.Duration
	tuples   float64
}

func (q *queue) backlog() float64 { return q.waiting - q.inFlight }

func (q *queue) add(tuples float64, from, to time.Duration) {
	if tuples > 0 {
		q.waiting += tuples
		q.batches = append(q.batches, batch{from, to, tuples})
	}
}

// prepend puts older tuples before its own.
func (q *queue) prepend(older queue) {
	q.waiting, q.batches = q.waiting+older.waiting, append(older.batches, q.batches...)
}

func (q *queue) ack(tuples float64) {
	q.waiting -= tuples
	if q.waiting < 1e-6 {
		q.waiting, q.batches = 0, q.batches[:0]
		return
	}
	for len(q.batches) > 0 && q.batches[0].tuples <= tuples {
		tuples, q.batches = tuples-q.batches[0].tuples, q.batches[1:]
	}
	if len(q.batches) > 0 {
		b := &q.batches[0]
		b.from, b.tuples = b.after(tuples), b.tuples-tuples
	}
}

// after returns when the batch had brought so many tuples.
func (b batch) after(tuples float64) time.Duration {
	return b.from + time.Duration(float64(b.to-b.from)*tuples/b.tuples)
}

func (q *queue) age(now time.Duration) time.Duration { return q.ageAfter(q.inFlight, now) }

// ageAfter is that of the oldest tuple but so many.
func (q *queue) ageAfter(read float64, now time.Duration) time.Duration {
	for _, b := range q.batches {
		if b.tuples > read+1e-6 {
			return now - b.after(read)
		}
		read -= b.tuples
	}
	return 0
}

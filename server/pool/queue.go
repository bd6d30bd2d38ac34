package pool

import (
	"slices"
	"time"
)

// mostCopies is how many workers may have one point at once.
const mostCopies = 3

// entry is the state of one submitted point.
type entry struct {
	number     uint64
	family     uint64        // 0 until it is needed.
	sentAt     time.Duration // From origin, for its latest call.
	batch      uint16        // The number of points in that call.
	flying     uint16        // Calls that hold it now.
	strikes    uint8         // Crashes and timeouts when it was sent alone.
	waiting    bool
	sent       bool
	done       bool
	alone      bool // It was in a batch that crashed.
	lostWorker bool // A worker has died while it had the point.
	suspect    bool // It never waits in the queue, but is sent only on trial.
	fresh      bool // A worker's remembered answer will not do.
}

// origin makes times small enough to keep for each point.
var origin = time.Now()

// queue holds a session's points in flat arrays. A point is known by its place
// in the order of submission.
type queue struct {
	width   int
	entries []entry
	points  []float64
	base    int   // The place of entries[0].
	oldest  int   // Every point before this one is done.
	unsent  int   // No point from here on has been taken from the queue.
	again   []int // Points to send again, oldest first.

	waiting, flying int // Unanswered points in each state.
}

func (q *queue) end() int { return q.base + len(q.entries) }

func (q *queue) at(place int) *entry { return &q.entries[place-q.base] }

func (q *queue) point(place int) []float64 {
	return q.points[(place-q.base)*q.width:][:q.width]
}

// open is the entry of a point that has no answer yet, or nil.
func (q *queue) open(place int) *entry {
	if place < q.oldest || q.at(place).done {
		return nil
	}
	return q.at(place)
}

// push returns the place of the first new point.
func (q *queue) push(numbers []uint64, points []float64) int {
	if spent := q.oldest - q.base; spent > len(q.entries)/2 {
		q.entries = slices.Delete(q.entries, 0, spent)
		q.points = slices.Delete(q.points, 0, spent*q.width)
		q.base = q.oldest
	}
	first := q.end()
	for _, number := range numbers {
		q.entries = append(q.entries, entry{number: number, waiting: true})
	}
	q.points = append(q.points, points...)
	q.waiting += len(numbers)
	return first
}

func (q *queue) isWaiting(place int) bool { return place >= q.oldest && q.at(place).waiting }

// take appends up to limit waiting points to dst, oldest first, and launches
// them. With newFirst, points that have been tried wait for those that have not.
func (q *queue) take(dst []int, limit int, newFirst bool) []int {
	for len(dst) < limit {
		for len(q.again) > 0 && !q.isWaiting(q.again[0]) {
			q.again = q.again[1:]
		}
		for q.unsent < q.end() && !q.isWaiting(q.unsent) {
			q.unsent++
		}
		place := q.unsent
		if len(q.again) > 0 && (!newFirst || place == q.end()) {
			place = q.again[0]
		}
		if place == q.end() || q.at(place).alone && len(dst) > 0 {
			break
		}
		q.launch(place)
		dst = append(dst, place)
		if q.at(place).alone {
			break
		}
	}
	return dst
}

// takeCopies launches the oldest point again, along with the stalled points that
// follow it, which are most likely stuck in the same batch.
func (q *queue) takeCopies(dst []int, limit int, stalled func(*entry) bool) []int {
	if q.at(q.oldest).flying > 1 || q.at(q.oldest).alone {
		limit = 1
	}
	for place := q.oldest; place < q.end() && len(dst) < limit; place++ {
		e := q.at(place)
		if e.done || !stalled(e) || e.alone && len(dst) > 0 {
			break
		}
		e.fresh = true
		q.launch(place)
		dst = append(dst, place)
	}
	return dst
}

func (q *queue) launch(place int) {
	e := q.at(place)
	if e.waiting {
		e.waiting = false
		q.waiting--
	}
	if e.flying == 0 {
		q.flying++
	}
	e.flying++
}

// release ends a call. Its points that have no answer, and are in no other call,
// wait again.
func (q *queue) release(places []int) {
	before := len(q.again)
	for _, place := range places {
		e := q.open(place)
		if e == nil {
			continue
		}
		e.flying--
		if e.flying == 0 {
			q.flying--
			q.requeue(place)
		}
	}
	if len(q.again) > before {
		slices.Sort(q.again)
	}
}

// requeue leaves q.again to be sorted.
func (q *queue) requeue(place int) {
	if e := q.at(place); !e.suspect && e.flying == 0 {
		e.waiting = true
		q.waiting++
		q.again = append(q.again, place)
	}
}

// finish marks an open point as needing no more calls.
func (q *queue) finish(e *entry) {
	if e.waiting {
		q.waiting--
	} else {
		q.flying--
	}
	e.done, e.waiting = true, false
	for q.oldest < q.end() && q.at(q.oldest).done {
		q.oldest++
	}
}

func (q *queue) withdraw() []uint64 {
	var numbers []uint64
	for place := q.oldest; place < q.end(); place++ {
		if e := q.at(place); e.waiting && !e.sent {
			numbers = append(numbers, e.number)
			q.finish(e)
		}
	}
	return numbers
}

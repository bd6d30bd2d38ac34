package metrics

import (
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/nestling/nestling/server/pool"
)

// bounds are the histogram's, in seconds: a call may take microseconds or a day.
var bounds = [...]float64{1e-5, 1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1e3, 3e3, 1e4, 3e4, 1e5}

// observer keeps its own histogram, as the library's cannot take a batch at once.
type observer struct {
	mu      sync.Mutex
	buckets [len(bounds) + 1]uint64
	seconds float64
	repeats map[pool.Repeat]int
}

// Answered is of no use here: an answer that a kill keeps out of the store comes again.
func (*observer) Answered(pool.Outcome, int) {}

func (o *observer) Timed(callTime time.Duration, calls int) {
	bucket, _ := slices.BinarySearch(bounds[:], callTime.Seconds())
	o.mu.Lock()
	defer o.mu.Unlock()
	o.buckets[bucket] += uint64(calls)
	o.seconds += callTime.Seconds() * float64(calls)
}

func (o *observer) Repeated(reason pool.Repeat, calls int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.repeats == nil {
		o.repeats = map[pool.Repeat]int{}
	}
	o.repeats[reason] += calls
}

func (o *observer) collect(out output, label string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, reason := range []pool.Repeat{pool.Retried, pool.Copied, pool.Probed} {
		out.counter(retries, float64(o.repeats[reason]), label, string(reason))
	}
	var count uint64
	cumulative := make(map[float64]uint64, len(bounds))
	for i, bound := range bounds {
		count += o.buckets[i]
		cumulative[bound] = count
	}
	out <- prometheus.MustNewConstHistogram(callDuration, count+o.buckets[len(bounds)], o.seconds, cumulative, label)
}

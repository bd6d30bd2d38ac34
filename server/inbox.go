package server

import (
	"sync"

	"github.com/nestling/nestling/server/store"
)

// inbox holds the pending points while they are out, and puts their answers back
// in the order asked. It has its own copy of each point, because the sampler may
// move its history at any time.
type inbox struct {
	ready chan struct{} // Receives when take may have something to give.
	shape store.Shape

	mu          sync.Mutex
	first, next int       // The ring holds the numbers from first up to next.
	rows        []float64 // Point, logLike, derived values.
	arrived     []bool    // Its length is a power of two.
	extras      []extra
}

// extra is what few answers have.
type extra struct {
	message  string
	gradient []float64
}

func newInbox(shape store.Shape) *inbox {
	return &inbox{ready: make(chan struct{}, 1), shape: shape}
}

func (b *inbox) width() int { return b.shape.Dimensions + 1 + b.shape.Derived }

func (b *inbox) slot(number int) (index int, row []float64) {
	index = number & (len(b.arrived) - 1)
	return index, b.rows[index*b.width() : (index+1)*b.width()]
}

// expect adds consecutive points. The first follows on from the last call's.
func (b *inbox) expect(first int, points []float64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.first == b.next {
		b.first, b.next = first, first
	}
	for dimensions := b.shape.Dimensions; len(points) > 0; points = points[dimensions:] {
		if b.next-b.first == len(b.arrived) {
			b.grow()
		}
		_, row := b.slot(b.next)
		copy(row, points[:dimensions])
		b.next++
	}
}

func (b *inbox) grow() {
	old := inbox{shape: b.shape, rows: b.rows, arrived: b.arrived, extras: b.extras}
	size := max(16, 2*len(b.arrived))
	b.rows, b.arrived, b.extras = make([]float64, size*b.width()), make([]bool, size), make([]extra, size)
	for number := b.first; number < b.next; number++ {
		from, source := old.slot(number)
		to, row := b.slot(number)
		copy(row, source)
		b.arrived[to], b.extras[to] = old.arrived[from], old.extras[from]
	}
}

// locate sets the Point of each expected evaluation to a view that holds until
// the evaluation is delivered.
func (b *inbox) locate(evaluations []store.Evaluation) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for i := range evaluations {
		_, row := b.slot(evaluations[i].Number)
		evaluations[i].Point = row[:b.shape.Dimensions]
	}
}

// deliver files the answers to expected points.
func (b *inbox) deliver(evaluations ...store.Evaluation) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for i := range evaluations {
		e := &evaluations[i]
		index, row := b.slot(e.Number)
		row[b.shape.Dimensions] = e.Answer()
		copy(row[b.shape.Dimensions+1:], e.Derived)
		b.arrived[index], b.extras[index] = true, extra{e.Message, e.Gradient}
		if e.Number == b.first {
			b.wake()
		}
	}
}

func (b *inbox) wake() {
	select {
	case b.ready <- struct{}{}:
	default:
	}
}

// answers are consecutive, from the oldest pending point on.
type answers struct {
	values []float64 // For each, logLike and the derived values.
	extras []extra
	used   int
}

// take replaces dst with the answers that have no unanswered point before them.
func (b *inbox) take(dst *answers) {
	b.mu.Lock()
	defer b.mu.Unlock()
	*dst = answers{values: dst.values[:0], extras: dst.extras[:0]}
	for ; b.first < b.next; b.first++ {
		index, row := b.slot(b.first)
		if !b.arrived[index] {
			return
		}
		b.arrived[index] = false
		dst.values = append(dst.values, row[b.shape.Dimensions:]...)
		dst.extras = append(dst.extras, b.extras[index])
	}
}

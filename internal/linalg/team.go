package linalg

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// flopsPerThread is about a tenth of a millisecond's work, which repays waking a thread.
const flopsPerThread = 3e6

// threadsFor is how many threads a step of so many floating-point operations should use.
func threadsFor(flops int) int {
	if flops < 2*flopsPerThread {
		return 1
	}
	return min(flops/flopsPerThread, runtime.GOMAXPROCS(0))
}

// blockWidth cuts columns into even blocks that fit the cache, in a multiple of the given number.
func blockWidth(cols, multiple int) int {
	return roundUp(ceilDiv(cols, roundUp(ceilDiv(cols, blockCols), multiple)), maxWidth)
}

// team shares out the tasks of one operation. Teams are reused, and carry the
// tasks' arguments in place of a closure, so that an operation allocates nothing.
type team struct {
	arguments
	own  *scratch
	room []float64

	task    func(t *team, s *scratch, index int)
	tasks   int
	next    atomic.Int64
	help    func()
	group   sync.WaitGroup
	failure atomic.Pointer[any]
}

type arguments struct {
	a, b          operand
	c, l          Matrix
	alpha, beta   float64
	packed        panels
	height, width int // Of a task's block.
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

var teams = sync.Pool{New: func() any {
	t := &team{own: new(scratch)}
	t.help = func() {
		defer func() {
			// Raised again in the caller, a panic fails one run and not the process.
			if reason := recover(); reason != nil {
				t.failure.Store(new(reason))
			}
			t.group.Done()
		}()
		s := scratches.Get().(*scratch)
		t.work(s)
		scratches.Put(s)
	}
	return t
}}

func newTeam() *team { return teams.Get().(*team) }

func (t *team) release() {
	t.arguments = arguments{}
	teams.Put(t)
}

// reserve returns memory that all the threads share. Its contents are undefined.
func (t *team) reserve(size int) []float64 {
	if len(t.room) < size {
		t.room = make([]float64, size+size/4) // Callers' matrices tend to grow a row at a time.
	}
	return t.room[:size]
}

func (t *team) run(threads, tasks int, task func(t *team, s *scratch, index int)) {
	t.task, t.tasks = task, tasks
	t.next.Store(0)
	for range min(threads, tasks) - 1 {
		t.group.Add(1)
		go t.help()
	}
	t.work(t.own)
	t.group.Wait()
	if reason := t.failure.Swap(nil); reason != nil {
		panic(*reason)
	}
}

func (t *team) work(s *scratch) {
	for index := int(t.next.Add(1)) - 1; index < t.tasks; index = int(t.next.Add(1)) - 1 {
		t.task(t, s, index)
	}
}

// span returns the range of one of the blocks into which n is cut.
func span(index, size, n int) (from, to int) { return index * size, min((index+1)*size, n) }

package linalg

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// blockSize keeps a block of points in the processor's cache.
const blockSize = 512

// InBlocks calls work on consecutive ranges that cover [0, n), on all cores.
// The ranges do not depend on the number of cores, so results do not either.
func InBlocks(n int, work func(start, end int)) {
	Each((n+blockSize-1)/blockSize, func(block int) { work(block*blockSize, min((block+1)*blockSize, n)) })
}

// Each calls work for every index in [0, n), on all cores. A panic is raised
// again in the caller, who can then contain it.
func Each(n int, work func(index int)) {
	var next atomic.Int64
	var failure atomic.Pointer[any]
	var group sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) {
		group.Go(func() {
			defer func() {
				if reason := recover(); reason != nil {
					failure.Store(&reason)
				}
			}()
			for index := int(next.Add(1)) - 1; index < n; index = int(next.Add(1)) - 1 {
				work(index)
			}
		})
	}
	group.Wait()
	if reason := failure.Load(); reason != nil {
		panic(*reason)
	}
}

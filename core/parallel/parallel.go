// Package parallel runs independent tasks on all CPU cores.
package parallel

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// With at most fewTasksPerCore tasks per core, one extra worker balances long tasks. With more, it only adds
// context switches.
const fewTasksPerCore = 4

// ForEach calls work for every index below count, and returns when all calls have. A worker's panic is re-raised
// in the caller, where the terminal can be restored.
func ForEach(count int, work func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	var panicValue atomic.Value
	drain := func() {
		for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
			work(i)
		}
	}
	workerCount := runtime.GOMAXPROCS(0)
	if count <= fewTasksPerCore*workerCount {
		workerCount++
	}
	for range min(workerCount, count) - 1 {
		workers.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					panicValue.Store(fmt.Sprintf("%v\n%s", cause, debug.Stack()))
				}
			}()
			drain()
		})
	}
	drain()
	workers.Wait()
	if cause := panicValue.Load(); cause != nil {
		panic(cause)
	}
}

// ForEachOrdered splits count items into chunks of chunkSize. It calls produce for the chunks in parallel, each
// with one of buffers, and then consume for the buffers in order.
func ForEachOrdered[Buffer any](count, chunkSize int, buffers []Buffer, produce func(buffer *Buffer, first, end int), consume func(*Buffer) error) error {
	for start := 0; start < count; start += chunkSize * len(buffers) {
		batch := buffers[:min(len(buffers), (count-start+chunkSize-1)/chunkSize)]
		ForEach(len(batch), func(i int) { produce(&batch[i], start+i*chunkSize, min(start+(i+1)*chunkSize, count)) })
		for i := range batch {
			if err := consume(&batch[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

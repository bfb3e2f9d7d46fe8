// Package footprint fits the process's use of memory to its work.
package footprint

import "runtime"

// ForBatch readies the heap for a batch of so many rows at once, until release is called.
func ForBatch(width int) (release func()) {
	// A narrow batch's live heap is so small that it would be collected every hundred rows. Unlike a higher GOGC,
	// a ballast costs a large heap no more than a small one. It is never touched, so never resident.
	ballast := make([]byte, 6<<20)

	// A wide batch of agents spends a tenth of its time growing the heap page by page. The allocator uses
	// this stretch again once it is collected, and the kernel then fills it 2 MiB at a time, as it is needed.
	const perRow, widest = 160 << 10, 2000
	if width > 100 {
		preferHugePages(make([]byte, min(width, widest)*perRow))
		runtime.GC()
	}
	return func() { runtime.KeepAlive(ballast) }
}

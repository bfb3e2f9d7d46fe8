// Package footprint fits the process's use of memory to its work.
package footprint

import "runtime"

// Headroom makes the garbage collector wait for some megabytes more than it would, until release is called.
// A batch's live heap is so small that it would otherwise be collected every hundred rows. Unlike a higher GOGC,
// this costs a large heap no more than a small one.
func Headroom() (release func()) {
	ballast := make([]byte, 6<<20) // never touched, so never resident
	return func() { runtime.KeepAlive(ballast) }
}

package pawl

import "example.com/pawl/internal/core"

// SharedLimiter creates the limiter in the file at path, or attaches to the one there, which must
// have quota in force. Processes in Go, Rust and C can share it. It is safe when they race, and
// when one dies half way.
//
// Put the file where a reboot clears it, such as /dev/shm, because CLOCK_MONOTONIC starts again
// then. Every process that can write to it is trusted: one that truncates it crashes the others.
// The file is unmapped some time after nothing refers to the result any more.
func SharedLimiter(path string, quota Quota, options ...Option) (*Limiter, error) {
	return build(core.Config{Path: &path}, quota, options)
}

// SharedTable creates or attaches, as [SharedLimiter] does. The numbers of keys and rules must match too.
func SharedTable(path string, quota Quota, options ...Option) (*Table, error) {
	return tableOf(build(core.Config{Path: &path, IsTable: true}, quota, options))
}

// SharedPermits creates or attaches, as [SharedLimiter] does. A process that dies keeps the permits that it held.
func SharedPermits(path string, limit int) (*Permits, error) { return makePermits(&path, limit) }

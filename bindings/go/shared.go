package pawl

import "example.com/pawl/internal/core"

// SharedLimiter creates the limiter in the file at path, or opens the one there and applies quota, keeping its
// usage. Processes in Go, Rust and C can share it. It is safe when they race, and when one dies half way.
// If the file holds something else, the error wraps [ErrMismatch] and names both.
//
// The file outlives its processes and a reboot, so on a local disk it keeps a quota across restarts.
// Every process that can write to it is trusted: one that truncates it crashes the others.
// It is unmapped and closed some time after nothing refers to the result any more.
func SharedLimiter(path string, quota Quota, options ...Option) (*Limiter, error) {
	return build(core.Config{Path: &path}, quota, options)
}

// SharedTable creates or opens, as [SharedLimiter] does. An opener that has the file to itself applies its sizes too.
// Any other takes the table as it is, if that has room for its rules and logs.
func SharedTable(path string, quota Quota, options ...Option) (*Table, error) {
	return tableOf(build(core.Config{Path: &path, IsTable: true}, quota, options))
}

// SharedPermits creates or opens, as [SharedLimiter] does. The permits of a process that died stay held until an
// opener has the file to itself, which frees all. So keep the result for as long as you hold any.
func SharedPermits(path string, limit int) (*Permits, error) { return makePermits(&path, limit) }

// Package pawl provides exact, lock-free rate limiters and concurrency permits.
//
// A [Limiter] admits costs under a [Quota]; a [Table] has a limiter for each key; [Permits] cap
// how much is held at once. [TryAcquireAll] takes from several together, and [SharedLimiter],
// [SharedTable] and [SharedPermits] share them between processes. All are safe for concurrent use,
// allocate nothing per decision, keep no goroutine and need no Close.
//
// A quota is a [TokenBucket] for an average rate with bursts, a [Pacer] for evenly spaced calls, a
// [FixedWindow] for a count that starts again each period, or a [SlidingWindow] or a [SlidingCounter]
// for a limit that holds in every span of one period.
//
// [Limiter.Wait], [Limiter.Take], [Permits.Acquire] and [WaitAll] wait in turn, under a context.
//
// Only a nil error admits. [ErrLimited] and [ErrNever] are refusals, and so for a wait are [ErrDeadline],
// [ErrQueueFull] and its context's error. Any other error is a fault, and changes nothing.
package pawl

import "example.com/pawl/internal/core"

// Transport is how this build calls pawl's core: "direct" on Linux for amd64 and arm64, "cgo" on macOS with cgo
// and with the build tag pawl_cgo, and "portable" elsewhere, on a newer Go than pawl knows and with the build tag purego.
const Transport = core.Transport

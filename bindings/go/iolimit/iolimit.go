// Package iolimit throttles an [io.Reader] or an [io.Writer], at a cost of 1 for each byte.
//
// A buffer of any size moves in pieces that fit the quota in force, so the quota may change in
// mid-stream. Streams that share a [Budget] share its rate. The context ends a wait for the budget,
// but not a Read or a Write that is blocked in the stream beneath.
package iolimit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/pawl"
)

// Budget is a *[pawl.Limiter] or a [pawl.Key], of any algorithm but permits.
type Budget interface {
	Quota() (pawl.Quota, error)
	Peek(n int) (pawl.Decision, error)
	WaitN(ctx context.Context, n int) error
	Charge(n int) error
	Refund(n int, grantedAt time.Time) error
}

// piece returns how many of n bytes to move next. It is at least 1, for the core to refuse if it must.
func piece(budget Budget, n int) (int, error) {
	quota, err := budget.Quota()
	if err != nil {
		return 0, err
	}
	most := quota.Limit
	switch {
	case quota.Algorithm == pawl.AlgorithmPermits:
		return 0, fmt.Errorf("%w: a stream needs a rate, not permits", pawl.ErrUnsupported)
	case quota.Unlimited:
		most = n
	case quota.Algorithm == pawl.AlgorithmTokenBucket:
		if quota.Burst > 0 {
			most = quota.Burst
		}
		if quota.Queue > 0 {
			most = min(most, quota.Queue)
		}
	default:
		// What is left of a window is lost unless a piece fits it. A fault here comes again in the wait.
		if d, _ := budget.Peek(1); d.Remaining > 0 {
			most = d.Remaining
		}
	}
	return max(1, min(n, most)), nil
}

// takePiece waits for the next piece of n bytes, and returns its size.
func takePiece(ctx context.Context, budget Budget, n int) (int, error) {
	for {
		size, err := piece(budget, n)
		if err != nil {
			return 0, err
		}
		err = budget.WaitN(ctx, size)
		if err == nil {
			return size, nil
		}
		if size == 1 || !errors.Is(err, pawl.ErrNever) {
			return 0, err
		}
		// The quota shrank during the wait, or it never refills. Less may still fit.
		n = size / 2
	}
}

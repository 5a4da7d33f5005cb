package iolimit

import (
	"context"
	"errors"
	"io"
)

// Reader is a throttled [io.Reader]. It is for one goroutine at a time.
type Reader struct {
	ctx    context.Context
	source io.Reader
	budget Budget
	err    error // Why a wait failed. It stays, or each further Read would get a piece without waiting.
}

// NewReader returns a reader that takes from budget for each byte of source, until ctx ends.
func NewReader(ctx context.Context, source io.Reader, budget Budget) *Reader {
	return &Reader{ctx: ctx, source: source, budget: budget}
}

// Read reads at most one piece, and then waits for as many bytes as came. So a source that is idle
// or at its end costs nothing.
//
// If the wait fails, Read returns the bytes together with the error, and charges them. Later calls
// return that error and leave the source alone, so another reader can go on from there.
func (r *Reader) Read(p []byte) (int, error) {
	if r.err == nil {
		r.err = r.ctx.Err()
	}
	if r.err != nil || len(p) == 0 {
		return 0, r.err
	}
	size, err := piece(r.budget, len(p))
	if err != nil {
		return 0, err
	}
	n, err := r.source.Read(p[:size])
	if r.err = r.pay(n); r.err != nil {
		return n, r.err
	}
	return n, err
}

func (r *Reader) pay(owed int) error {
	for owed > 0 {
		paid, err := takePiece(r.ctx, r.budget, owed)
		if err != nil {
			return withFault(err, r.budget.Charge(owed))
		}
		owed -= paid
	}
	return nil
}

// withFault leaves err as it is when there is no fault, for callers that compare with ==.
func withFault(err, fault error) error {
	if fault == nil {
		return err
	}
	return errors.Join(err, fault)
}

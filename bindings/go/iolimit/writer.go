package iolimit

import (
	"context"
	"errors"
	"io"
	"time"

	"example.com/pawl"
)

// Writer is a throttled [io.Writer]. It keeps no bytes, so there is nothing to flush.
type Writer struct {
	ctx    context.Context
	sink   io.Writer
	budget Budget
}

// NewWriter returns a writer that takes from budget for each byte to sink, until ctx ends.
func NewWriter(ctx context.Context, sink io.Writer, budget Budget) *Writer {
	return &Writer{ctx, sink, budget}
}

// Write waits for each piece of p, and then writes it. After an error, p[n:] is what was not written.
//
// What a short write leaves over is refunded, as of the time of package time. So it stays charged
// on a key's sliding window, which has no refund, and may on a window with a clock of its own.
func (w *Writer) Write(p []byte) (n int, err error) {
	for n < len(p) {
		size, err := takePiece(w.ctx, w.budget, len(p)-n)
		if err != nil {
			return n, err
		}
		grantedAt := time.Now()
		moved, err := w.sink.Write(p[n : n+size])
		n += moved
		if moved < size {
			if err == nil {
				err = io.ErrShortWrite
			}
			return n, withFault(err, w.refund(size-moved, grantedAt))
		}
		if err != nil {
			return n, err
		}
	}
	return n, nil
}

func (w *Writer) refund(n int, grantedAt time.Time) error {
	if err := w.budget.Refund(n, grantedAt); !errors.Is(err, pawl.ErrUnsupported) {
		return err
	}
	return nil
}

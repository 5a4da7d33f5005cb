//go:build go1.25

package iolimit_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"example.com/pawl"
	"example.com/pawl/iolimit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func noise(n int) []byte {
	data := make([]byte, n)
	rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// timeline is a sink that notes the size and time of each write.
type timeline struct {
	start  time.Time
	data   []byte
	writes []string
}

func (l *timeline) Write(p []byte) (int, error) {
	l.data, l.writes = append(l.data, p...), append(l.writes, fmt.Sprint(len(p), "@", time.Since(l.start)))
	return len(p), nil
}

// A mover copies data to sink through a throttle.
type mover func(ctx context.Context, sink io.Writer, data []byte, budget iolimit.Budget) (int, error)

func eachDirection(t *testing.T, test func(*testing.T, mover)) {
	for name, move := range map[string]mover{
		"write": func(ctx context.Context, sink io.Writer, data []byte, budget iolimit.Budget) (int, error) {
			return iolimit.NewWriter(ctx, sink, budget).Write(data)
		},
		"read": func(ctx context.Context, sink io.Writer, data []byte, budget iolimit.Budget) (int, error) {
			n, err := io.Copy(sink, iolimit.NewReader(ctx, bytes.NewReader(data), budget))
			return int(n), err
		},
	} {
		t.Run(name, func(t *testing.T) { test(t, move) })
	}
}

// eachBudget gives test every algorithm at limit a second, as a limiter and as a key.
func eachBudget(t *testing.T, limit int, test func(*testing.T, iolimit.Budget)) {
	for _, algorithm := range []func(int, time.Duration) pawl.Quota{pawl.TokenBucket, pawl.FixedWindow, pawl.SlidingWindow} {
		quota := algorithm(limit, time.Second)
		t.Run(fmt.Sprint(quota.Algorithm, " limiter"), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, must(pawl.NewLimiter(quota))) })
		})
		t.Run(fmt.Sprint(quota.Algorithm, " key"), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, must(pawl.NewTable(quota, pawl.WithKeys(4))).Key("k")) })
		})
	}
}

func remaining(budget iolimit.Budget) int {
	d, _ := budget.Peek(1)
	return d.Remaining
}

func TestCaseAWriteLargerThanTheBurst(t *testing.T) {
	eachDirection(t, func(t *testing.T, move mover) {
		eachBudget(t, 1024, func(t *testing.T, budget iolimit.Budget) {
			sink, data := &timeline{start: time.Now()}, noise(4096)
			must(move(t.Context(), sink, data, budget))
			if got := fmt.Sprint(sink.writes); got != "[1024@0s 1024@1s 1024@2s 1024@3s]" || !bytes.Equal(sink.data, data) {
				t.Fatal(got)
			}
		})
	})
}

func TestUnevenBuffersGetTheWholeRate(t *testing.T) {
	eachDirection(t, func(t *testing.T, move mover) {
		eachBudget(t, 100, func(t *testing.T, budget iolimit.Budget) {
			start := time.Now()
			for range 10 {
				must(move(t.Context(), io.Discard, noise(60), budget))
			}
			if took := time.Since(start); took != 5*time.Second {
				t.Fatal(took)
			}
		})
	})
}

func TestStreamsShareABudget(t *testing.T) {
	eachDirection(t, func(t *testing.T, move mover) {
		eachBudget(t, 100, func(t *testing.T, budget iolimit.Budget) {
			start := time.Now()
			var group sync.WaitGroup
			for range 4 {
				group.Go(func() { must(move(t.Context(), io.Discard, noise(300), budget)) })
			}
			if group.Wait(); time.Since(start) != 11*time.Second {
				t.Fatal(time.Since(start))
			}
		})
	})
}

func TestTheQuotaShrinksInMidStream(t *testing.T) {
	eachDirection(t, func(t *testing.T, move mover) {
		synctest.Test(t, func(t *testing.T) {
			limiter := must(pawl.NewLimiter(pawl.TokenBucket(100, time.Second)))
			time.AfterFunc(100*time.Millisecond, func() { limiter.SetQuota(pawl.TokenBucket(10, time.Second)) })
			sink, data := &timeline{start: time.Now()}, noise(300)
			must(move(t.Context(), sink, data, limiter))
			// 100 at once and 10 saved up leave 190 for the new rate.
			if took := time.Since(sink.start); took != 19100*time.Millisecond || !bytes.Equal(sink.data, data) {
				t.Fatal(took, sink.writes)
			}
		})
	})
}

func TestNoDataIsLostWhenTheContextEnds(t *testing.T) {
	eachDirection(t, func(t *testing.T, move mover) {
		eachBudget(t, 100, func(t *testing.T, budget iolimit.Budget) {
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(1500*time.Millisecond, cancel)
			sink, data := &timeline{}, noise(1000)
			n, err := move(ctx, sink, data, budget)
			if err != context.Canceled || n < 200 || n > 300 {
				t.Fatal(n, err)
			}
			if must(move(t.Context(), sink, data[n:], budget)); !bytes.Equal(sink.data, data) {
				t.Fatal(sink.writes)
			}
		})
	})
}

func TestAFailedReadHandsOverItsBytesAndChargesThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter, source := must(pawl.NewLimiter(pawl.TokenBucket(100, time.Second))), bytes.NewReader(noise(1000))
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		reader := iolimit.NewReader(ctx, source, limiter)
		for _, want := range []int{200, 0} {
			if got, err := io.ReadAll(reader); len(got) != want || source.Len() != 800 || !errors.Is(err, pawl.ErrDeadline) {
				t.Fatal(len(got), source.Len(), err)
			}
		}
		if tokens := must(limiter.Balance()).Tokens(); tokens != -100 {
			t.Fatal(tokens)
		}
	})
}

func TestAShortReadCostsWhatMoved(t *testing.T) {
	eachBudget(t, 100, func(t *testing.T, budget iolimit.Budget) {
		source := iotest.DataErrReader(iotest.OneByteReader(bytes.NewReader(noise(7))))
		if got := must(io.ReadAll(iolimit.NewReader(t.Context(), source, budget))); len(got) != 7 || remaining(budget) != 93 {
			t.Fatal(len(got), remaining(budget))
		}
	})
}

// short takes 7 bytes, slowly.
type short struct{ err error }

func (s short) Write([]byte) (int, error) {
	time.Sleep(time.Millisecond)
	return 7, s.err
}

func TestAShortWriteCostsWhatMoved(t *testing.T) {
	for given, want := range map[error]error{nil: io.ErrShortWrite, io.ErrClosedPipe: io.ErrClosedPipe} {
		eachBudget(t, 100, func(t *testing.T, budget iolimit.Budget) {
			left := 93
			if _, isKey := budget.(pawl.Key); isKey && must(budget.Quota()).Algorithm == pawl.AlgorithmSlidingWindow {
				left = 50 // It has no refund.
			}
			n, err := iolimit.NewWriter(t.Context(), short{given}, budget).Write(noise(50))
			if n != 7 || err != want || remaining(budget) != left {
				t.Fatal(n, err, remaining(budget))
			}
		})
	}
}

func TestBudgetsThatCannotCarryAStream(t *testing.T) {
	eachDirection(t, func(t *testing.T, move mover) {
		for want, budget := range map[error]iolimit.Budget{
			pawl.ErrNever:         must(pawl.NewLimiter(pawl.TokenBucket(0, time.Second).WithBurst(10))),
			pawl.ErrUnsupported:   must(pawl.NewTable(pawl.PermitsPerKey(5), pawl.WithKeys(4))).Key("k"),
			pawl.ErrUninitialized: new(pawl.Limiter),
		} {
			if _, err := move(t.Context(), io.Discard, noise(100), budget); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
	})
}

func TestReaderKeepsTheContractOfPackageIO(t *testing.T) {
	eachBudget(t, 16, func(t *testing.T, budget iolimit.Budget) {
		if err := iotest.TestReader(iolimit.NewReader(t.Context(), bytes.NewReader(noise(100)), budget), noise(100)); err != nil {
			t.Fatal(err)
		}
	})
}

func TestAnUnlimitedStreamMovesWholeBuffers(t *testing.T) {
	eachDirection(t, func(t *testing.T, move mover) {
		sink := new(timeline)
		if n, err := move(t.Context(), sink, noise(1000), must(pawl.NewLimiter(pawl.Unlimited()))); n != 1000 || err != nil || len(sink.writes) != 1 {
			t.Errorf("moved %d bytes in %d pieces: %v", n, len(sink.writes), err)
		}
	})
}

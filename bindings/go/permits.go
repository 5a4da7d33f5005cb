package pawl

import (
	"context"

	"example.com/pawl/internal/core"
	"example.com/pawl/internal/waitq"
)

// Permits caps how much is held at once. What a holder did before releasing is visible to the next
// one to acquire. The zero value answers [ErrUninitialized].
type Permits struct {
	state *core.State // Nil in a zero value.
}

// Usage is where permits stand.
type Usage struct {
	// Limit is how many may be held at once.
	Limit int
	// Held is over Limit until a lowered limit has drained.
	Held int
	// Remaining is the largest n that would be admitted.
	Remaining int
}

// NewPermits returns limit permits, none held. The limit is at most 2^32 - 1.
func NewPermits(limit int) (*Permits, error) { return makePermits(nil, limit) }

func makePermits(path *string, limit int) (*Permits, error) {
	// One allocation of three cache lines. The first has all that calls read while nobody waits, so
	// writes to the count slow neither them nor its neighbours.
	made := new(struct {
		permits Permits
		queue   waitq.Set
		state   core.State
		count   core.PermitsMemory
	})
	if err := made.state.InitPermits(path, &made.count, limit); err != nil {
		return nil, err
	}
	made.queue.Init(&made.state)
	made.permits.state = &made.state
	return &made.permits, nil
}

// TryAcquire takes n permits, or refuses with [ErrLimited], or [ErrNever] if n is over the limit.
// It never takes what a waiter needs.
func (p *Permits) TryAcquire(n int) error {
	if queues := waitq.Of(p.state); queues.MayHaveQueue("") {
		_, err := queues.TryAcquire("", n, core.Now)
		return err
	}
	return p.state.TakePermits(n)
}

// Acquire takes n permits, waiting in turn until they are free. It fails as [Limiter.WaitN] does.
func (p *Permits) Acquire(ctx context.Context, n int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if n <= 0 || !waitq.Of(p.state).MayHaveQueue("") {
		if err := p.state.TakePermits(n); err != ErrLimited {
			return err
		}
	}
	_, err := waitq.Of(p.state).Wait(ctx, "", n, 0)
	return err
}

// Release gives back n permits. More than are held is [ErrNotHeld].
func (p *Permits) Release(n int) error {
	err := p.state.Release("", n)
	waitq.Of(p.state).Wake("")
	return err
}

// SetLimit changes the limit. Below what is held, it admits nobody until enough are released.
func (p *Permits) SetLimit(limit int) error {
	err := p.state.SetLimit(limit)
	waitq.Of(p.state).WakeAfterRelaxed("")
	return err
}

// Usage returns the limit and what is held, at one instant.
func (p *Permits) Usage() (Usage, error) {
	if queues := waitq.Of(p.state); queues.MayHaveQueue("") {
		return queues.Usage()
	}
	return p.state.Usage()
}

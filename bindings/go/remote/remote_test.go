//go:build go1.25

package remote_test

import (
	"errors"
	"testing"
	"time"

	"example.com/pawl"
	"example.com/pawl/remote"
)

// The tests of package redislimit run these steps against real servers.

func twoASecond(t *testing.T) *remote.Quota {
	quota, err := remote.Prepare(pawl.TokenBucket(2, time.Second))
	if err != nil {
		t.Fatal(err)
	}
	return quota
}

func TestACountCarriesUsageFromStepToStep(t *testing.T) {
	quota, now := twoASecond(t), remote.Earliest+int64(time.Hour)
	step, err := quota.Decide(0, 2, 0, now)
	if err != nil || step.Decision != (pawl.Decision{ResetAfter: time.Second}) || step.Request == (remote.Request{}) {
		t.Fatalf("taking the burst gave %+v, %v", step, err)
	}
	if d, err := quota.Peek(step.Count, 1, now); err != pawl.ErrLimited || d.RetryAfter != time.Second/2 {
		t.Errorf("a peek gave %+v, %v", d, err)
	}
	if booked, err := quota.Decide(step.Count, 1, pawl.Forever, now); err != nil || booked.Delay != time.Second/2 {
		t.Errorf("booking gave %+v, %v", booked, err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestBadInputIsNamed(t *testing.T) {
	quota := twoASecond(t)
	for i, c := range []struct{ got, want error }{
		{errorOf(remote.Prepare(pawl.SlidingWindow(1, time.Second))), pawl.ErrAlgorithm},
		{errorOf(remote.Prepare(pawl.SlidingCounter(1, time.Second))), pawl.ErrAlgorithm},
		{errorOf(remote.Prepare(pawl.Unlimited())), pawl.ErrAlgorithm},
		{errorOf(remote.Prepare(pawl.FixedWindow(1, pawl.Day).WithAlignment(time.Second))), pawl.ErrAlignment},
		{errorOf(quota.Decide(0, -1, 0, remote.Earliest)), pawl.ErrNegative},
		{errorOf(quota.Decide(0, 1, -1, remote.Earliest)), pawl.ErrNegative},
		{errorOf(quota.Peek(0, -1, remote.Earliest)), pawl.ErrNegative},
		{errorOf(quota.Decide(0, 1, 0, remote.Earliest-1)), pawl.ErrRange},
		{errorOf(quota.Decide(0, 1, 0, -1)), pawl.ErrRange},
		{errorOf(quota.Peek(0, 1, -1)), pawl.ErrRange},
		{errorOf(quota.Name("a|b", "key")), remote.ErrPrefix},
		{errorOf(remote.ReadReply("nonsense")), pawl.ErrDamaged},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("case %d: got %v, want %v", i, c.got, c.want)
		}
	}
}

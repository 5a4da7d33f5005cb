//go:build go1.25

package pawl

import (
	"math"
	"testing"
	"time"
)

func TestATableThatOutgrowsWasmsMemoryIsRefused(t *testing.T) {
	is(t, second(NewTable(SlidingWindow(100_000, time.Hour), WithKeys(5000), WithMaxBytes(math.MaxInt))), ErrTooLarge)
}

package pawl

import (
	"fmt"
	"reflect"
	"time"

	"example.com/pawl/internal/core"
)

// Option changes how a limiter or a table is made.
type Option func(*options)

type options struct{ core.Config }

// WithClock makes a limiter read clock. The default, or nil, is the monotonic clock of package
// time, which testing/synctest controls.
//
// [TryAcquireAll] knows a clock by ==. If yours cannot be compared, as a func cannot, give its
// limiters the same Option value.
func WithClock(clock Clock) Option {
	var id any = clock
	if clock != nil && !reflect.ValueOf(clock).Comparable() {
		id = &clock
	}
	return func(o *options) { o.Clock, o.ClockID = clock, id }
}

// WithStart makes a limiter count from t, not from when it is made. Use it when you supply times
// from the past with At.
func WithStart(t time.Time) Option {
	return func(o *options) { o.Start = &t }
}

// WithAlignedWindows aligns a fixed window to UTC, as [Quota.WithAlignment] with 0 does, unless it has an offset of its
// own. Use it for a quota that comes from elsewhere, or with [NewRules]. Other algorithms ignore it.
func WithAlignedWindows() Option {
	return func(o *options) { o.Aligned = true }
}

// WithMaxLog leaves room to raise a sliding window's limit to n, which is at most [MaxLog].
// Other algorithms keep no log, and ignore it.
func WithMaxLog(n int) Option {
	return func(o *options) { o.MaxLog = n }
}

// WithKeys makes a table for n keys that are busy at once. An idle key takes no room. 0 means rules alone.
//
// The default is as many as fit in 32 MiB, which are touched only as they are used. For long sliding logs, a private
// table takes up to 1 GiB of address space in order to have 1,000: 128 MiB on Windows, wasm, Plan 9 and 32-bit ports.
func WithKeys(n int) Option {
	return func(o *options) { o.Keys = &n }
}

// WithRules lets n keys of a table have a quota of their own. The default is none.
func WithRules(n int) Option {
	return func(o *options) { o.Rules = n }
}

// WithOverflow sets how many cells, of 8 bytes each, serve the keys that find no room in a table. The default is
// 524,288. With 0, such a key gets [ErrFull]. Tables of permits, or of rules alone, have none.
func WithOverflow(cells int) Option {
	return func(o *options) { o.Overflow = &cells }
}

// WithMaxBytes sets the size over which a table is refused as a mistake, not counting its overflow. The default is
// 1 GiB. With no [WithKeys], a table gets no more keys than fit.
func WithMaxBytes(n int) Option {
	return func(o *options) { o.MaxBytes = &n }
}

func applyOptions(config *core.Config, list []Option) error {
	if len(list) == 0 { // Applying any moves o to the heap.
		return nil
	}
	o := options{*config}
	for _, apply := range list {
		if apply != nil {
			apply(&o)
		}
	}
	*config = o.Config
	for i, value := range [...]*int{o.Keys, &o.Rules, &o.MaxLog, o.Overflow, o.MaxBytes} {
		if value != nil && *value < 0 {
			name := [...]string{"WithKeys", "WithRules", "WithMaxLog", "WithOverflow", "WithMaxBytes"}[i]
			return fmt.Errorf("%w: %s(%d)", ErrNegative, name, *value)
		}
	}
	return nil
}

//go:build go1.25

package timebase

import (
	"errors"
	"testing"
	"time"
)

// This is the state of affairs on macOS.
func TestWithoutTheSystemScaleOnlySharedFilesAreRefused(t *testing.T) {
	defer func(b Base, err error) { systemScale, errSystemScale = b, err }(systemScale, errSystemScale)
	systemScale, errSystemScale = Base{}, errors.ErrUnsupported

	var b Base
	before := time.Now()
	start := b.At(b.Init(new(Options)))
	now, inAnHour := b.Now(), b.At(before.Add(time.Hour))
	if first := b.At(before); first > start || start > now || now > b.At(time.Now()) || inAnHour-first != uint64(time.Hour) {
		t.Errorf("read %d, %d and %d in turn, and %d for an hour after the first", first, start, now, inAnHour)
	}
	if _, err := b.IsSystemScale(); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a shared file would get %v, on a clock that other processes do not have", err)
	}
}

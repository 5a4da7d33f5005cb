package pawl

import (
	"errors"
	"path/filepath"
	"testing"
	"time"
)

// This is the state of affairs on macOS.
func TestWithoutTheSystemScaleOnlySharedFilesAreRefused(t *testing.T) {
	defer func(s timebase, err error) { systemScale, errSystemScale = s, err }(systemScale, errSystemScale)
	systemScale, errSystemScale = timebase{}, errors.ErrUnsupported

	quota := TokenBucket(1, time.Hour)
	limiter := newLimiter(t, quota)
	equal(t, limiter.Allow(), true)
	equal(t, limiter.Allow(), false)
	equal(t, limiter.At(time.Now().Add(time.Hour)).AllowN(1), true)

	if _, err := SharedLimiter(filepath.Join(t.TempDir(), "limiter"), quota); err == nil {
		t.Error("a shared file was opened on a clock that other processes do not have")
	}
}

package core

import (
	"fmt"
	"math"
	"unsafe"

	"example.com/pawl/internal/abi"
)

// ErrTextAlgorithm is the status of text that names another algorithm.
const ErrTextAlgorithm = abi.ErrTextAlgorithm

// ParseQuota reads the text of a quota. Every error wraps ErrText.
func ParseQuota(algorithm uint32, text string) (Quota, error) {
	var q Quota
	var at uintptr
	// The core only reads the string, and keeps no pointer.
	status := abi.QuotaParse(algorithm, unsafe.StringData(text), size(text), &q, &at)
	if status == abi.OK && q.PeriodNs > math.MaxInt64 { // Too long for a Duration.
		status = abi.ErrTextPeriod
	}
	if status != abi.OK {
		return Quota{}, textError{text[:min(len(text), abi.MaxTextLen)], int(at), errorOf(status)}
	}
	return q, nil
}

type textError struct {
	text  string
	at    int
	cause error
}

func (e textError) Error() string {
	if e.at == 0 || e.at >= len(e.text) {
		return fmt.Sprintf("%v: %q", e.cause, e.text)
	}
	return fmt.Sprintf("%v: %q, at %q", e.cause, e.text, e.text[e.at:])
}

func (e textError) Unwrap() []error { return []error{e.cause, errorOf(abi.ErrText)} }

package core

import (
	"fmt"
	"math"
	"unsafe"

	"example.com/pawl/internal/abi"
)

// AnyAlgorithm lets the text of a quota choose its algorithm.
const AnyAlgorithm = abi.AnyAlgorithm

// AppendQuota appends the text of q, with its algorithm if it is named.
func AppendQuota(text []byte, q Quota, named bool) ([]byte, error) {
	if err := checkSigns(&q); err != nil {
		return text, err
	}
	var room [abi.MaxTextLen]byte
	length, withName := uintptr(len(room)), uint32(0)
	if named {
		withName = 1
	}
	if status := abi.QuotaFormat(&q, withName, &room[0], &length); status != abi.OK {
		return text, errorOf(status)
	}
	return append(text, room[:length]...), nil
}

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

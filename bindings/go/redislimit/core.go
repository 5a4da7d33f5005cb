package redislimit

import (
	"fmt"
	"math"
	"time"
	"unsafe"

	"example.com/pawl"
	"example.com/pawl/internal/abi"
)

// prepare has the core check quota and make it ready.
func prepare(quota pawl.Quota, remote *abi.Remote) error {
	if min(int64(quota.Limit), int64(quota.Period), int64(quota.Burst), int64(quota.Queue)) < 0 {
		return fmt.Errorf("%w: in the quota %#v", pawl.ErrNegative, quota)
	}
	err := errorOf(abi.RemoteInit(remote, &abi.Quota{
		Algorithm: uint32(quota.Algorithm),
		Limit:     uint64(quota.Limit),
		PeriodNs:  uint64(quota.Period),
		Burst:     uint64(quota.Burst),
		Queue:     uint64(quota.Queue),
	}))
	if err == pawl.ErrAlgorithm {
		return fmt.Errorf("redislimit: a server keeps a token bucket or a fixed window, not a %v: %w", quota.Algorithm, err)
	}
	return err
}

// name returns the server's name for key.
func (l *Limiter) name(key string) (string, error) {
	if len(key) > pawl.MaxKeyLen {
		return "", pawl.ErrKeyTooLong
	}
	var small [256]byte
	room := small[:]
	if size := abi.RemoteNameSize + len(l.prefix) + 3*len(key); size > len(room) {
		room = make([]byte, size)
	}
	length := uintptr(len(room))
	// The core only reads the two strings, and keeps no pointer.
	status := abi.RemoteName(&l.remote, unsafe.StringData(l.prefix), uintptr(len(l.prefix)),
		unsafe.Pointer(unsafe.StringData(key)), uintptr(len(key)), &room[0], &length)
	if status != abi.OK {
		return "", errorOf(status)
	}
	return string(room[:length]), nil
}

func readReply(bytes string) (abi.RemoteReply, error) {
	var reply abi.RemoteReply
	// The core only reads the string, and keeps no pointer.
	status := abi.RemoteRead(unsafe.Pointer(unsafe.StringData(bytes)), uintptr(len(bytes)), &reply)
	return reply, errorOf(status)
}

func (l *Limiter) peekAt(word uint64, n int, now int64) (pawl.Decision, error) {
	var decision abi.Decision
	status := abi.RemotePeek(&l.remote, word, uint64(n), uint64(now), &decision)
	return decisionOf(decision), errorOf(status)
}

func decisionOf(d abi.Decision) pawl.Decision {
	return pawl.Decision{
		Remaining:  int(min(d.Remaining, math.MaxInt)),
		RetryAfter: durationOf(d.RetryAfterNs),
		ResetAfter: durationOf(d.ResetAfterNs),
	}
}

func durationOf(ns uint64) time.Duration { return time.Duration(min(ns, uint64(pawl.Forever))) }

func errorOf(status abi.Status) error {
	if status == abi.OK {
		return nil
	}
	return pawl.Error(status)
}

package core

import (
	"time"
	"unsafe"

	"example.com/pawl/internal/abi"
)

// Remote is a quota prepared for a server. Package remote documents it, and these constants.
type Remote struct{ prepared abi.Remote }

const (
	RemoteRequestSize  = abi.RemoteRequestSize
	RemoteEpochSeconds = abi.RemoteEpochSeconds
	RemoteStored       = abi.RemoteStored
	RemoteUnchanged    = abi.RemoteUnchanged
	RemoteClock        = abi.RemoteClock
	RemoteErrPrefix    = abi.ErrPrefix
)

// RemoteScript returns the server's Lua script.
func RemoteScript() string { return abi.RemoteScript() }

// Init checks and prepares quota.
func (r *Remote) Init(quota Quota) error {
	if err := checkSigns(&quota); err != nil {
		return err
	}
	return errorOf(abi.RemoteInit(&r.prepared, &quota))
}

// Name returns the server's name for key.
func (r *Remote) Name(prefix, key string) (string, error) {
	if len(key) > MaxKeyLen {
		return "", errorOf(abi.ErrKeyTooLong)
	}
	var small [256]byte
	room := small[:]
	if most := abi.RemoteNameSize + len(prefix) + 3*len(key); most > len(room) {
		room = make([]byte, most)
	}
	length := uintptr(len(room))
	// The core only reads the two strings, and keeps no pointer.
	status := abi.RemoteName(&r.prepared, unsafe.StringData(prefix), size(prefix), data(key), size(key), &room[0], &length)
	if status != abi.OK {
		return "", errorOf(status)
	}
	return string(room[:length]), nil
}

// Decide decides on a key's last known count, and makes the request that would store the result.
func (r *Remote) Decide(count uint64, n int, maxWait time.Duration, now int64) (step abi.RemoteStep, d Decision, err error) {
	if n < 0 || maxWait < 0 {
		return step, d, ErrNegative
	}
	status := abi.RemoteDecide(&r.prepared, count, uint64(n), Nanos(maxWait), uint64(max(now, 0)), &step)
	return step, decisionOf(&step.Decision), errorOf(status)
}

// Peek answers on a key's count, taking nothing.
func (r *Remote) Peek(count uint64, n int, now int64) (Decision, error) {
	if n < 0 {
		return Decision{}, ErrNegative
	}
	var d abi.Decision
	status := abi.RemotePeek(&r.prepared, count, uint64(n), uint64(max(now, 0)), &d)
	return decisionOf(&d), errorOf(status)
}

// ReadRemoteReply reads the script's reply.
func ReadRemoteReply(bytes string) (abi.RemoteReply, error) {
	var reply abi.RemoteReply
	status := abi.RemoteRead(data(bytes), size(bytes), &reply)
	return reply, errorOf(status)
}

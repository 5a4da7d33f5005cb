package redislimit

import (
	"fmt"
	"unsafe"

	"example.com/pawl"
	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/convert"
)

// prepare has the core check quota and make it ready.
func prepare(quota pawl.Quota, remote *abi.Remote) error {
	var q abi.Quota
	if err := convert.Quota(quota, &q); err != nil {
		return err
	}
	err := errorOf(abi.RemoteInit(remote, &q))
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

func (l *Limiter) peekAt(count uint64, n int, now int64) (pawl.Decision, error) {
	var decision abi.Decision
	status := abi.RemotePeek(&l.remote, count, uint64(n), uint64(now), &decision)
	return convert.Decision(&decision), errorOf(status)
}

func errorOf(status abi.Status) error {
	if status == abi.OK {
		return nil
	}
	return pawl.Error(status)
}

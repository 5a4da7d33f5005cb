//go:build !linux

package testserver

import "syscall"

// dieWithParent has no means here, so only the test's cleanup ends a server.
func dieWithParent() *syscall.SysProcAttr { return nil }

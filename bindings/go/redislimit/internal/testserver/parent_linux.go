package testserver

import "syscall"

// dieWithParent ends a server even if the test crashes or times out.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

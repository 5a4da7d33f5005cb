package core

// preferHugePages has no such advice to give on macOS.
func preferHugePages([]byte) {}

package core

// choosePages has no advice to give on macOS.
func choosePages([]byte, uintptr) {}

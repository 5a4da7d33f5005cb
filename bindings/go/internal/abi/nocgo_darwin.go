//go:build !cgo && !ios

package abi

// Go has no #error, but the compiler quotes this text.
const _ int = "pawl needs cgo on macOS: set CGO_ENABLED=1 and install a C compiler (xcode-select --install)"

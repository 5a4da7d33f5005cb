//go:build !purego && (amd64 || arm64) && !android && !ios && !cgo && pawl_cgo && (linux || darwin)

package abi

// Go has no #error, but the compiler quotes this text.
const _ int = "the build tag pawl_cgo needs cgo: set CGO_ENABLED=1 and install a C compiler, or drop the tag"

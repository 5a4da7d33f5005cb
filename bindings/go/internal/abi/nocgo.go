//go:build pawl_cgo && !cgo && linux && !android && (amd64 || arm64)

package abi

// Go has no #error, but the compiler quotes this text.
const _ int = "the build tag pawl_cgo needs cgo: set CGO_ENABLED=1 and install a C compiler, or drop the tag"

//go:build !(linux || darwin) || android || ios || !(amd64 || arm64)

package abi

// Go has no #error, but the compiler quotes this text.
const _ int = "pawl has no library for this platform: build with GOOS=linux or darwin, and GOARCH=amd64 or arm64"

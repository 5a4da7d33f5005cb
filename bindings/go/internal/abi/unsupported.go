//go:build !linux || !(amd64 || arm64)

package abi

// Go has no #error, but the compiler quotes this text.
const _ int = "pawl has no library for this platform: build with GOOS=linux and GOARCH=amd64 or arm64"

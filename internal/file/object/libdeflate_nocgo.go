//go:build libdeflate && !cgo

package object

// This stops the build with its text, so that nobody gets the slower decoder unawares.
const _ int = "the tag libdeflate needs CGO_ENABLED=1 and a C compiler"

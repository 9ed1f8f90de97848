//go:build !libdeflate || !cgo

package object

const hasLibdeflate = false

func libdeflate(dst, stored []byte) bool { return false }

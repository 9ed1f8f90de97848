//go:build !linux && !darwin

package main

import "os"

// passesFor reports false, since only writing into old is sure to keep its owner and permissions here.
func passesFor(draft, old *os.File) bool { return false }

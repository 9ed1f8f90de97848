//go:build !unix

package process

import "math"

func descriptorLimit() int { return math.MaxInt32 }

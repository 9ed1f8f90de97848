package gsym

import (
	"strings"
	"testing"
)

func TestRecentStringsStayWithinTheirBound(t *testing.T) {
	long := &copiedString{stored: strings.Repeat("x", maxRecentBytes/10)}
	for i := range 30 {
		remember(&recentStrings[i%20], long)
	}
	held := 0
	for i := range recentStrings {
		held += recentStrings[i].Load().size()
		remember(&recentStrings[i], nil)
	}
	if held < maxRecentBytes/2 || held > maxRecentBytes || recentBytes.Load() != 0 {
		t.Errorf("%d bytes were held, and %d are counted now that none is", held, recentBytes.Load())
	}
}

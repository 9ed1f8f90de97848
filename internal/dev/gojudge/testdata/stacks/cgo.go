package main

// void callBack(int depth);
// int crash(int *p);
// void signalSelf(void);
import "C"

var inCallback func()

//export fromC
func fromC(depth C.int) {
	if depth > 0 {
		C.callBack(depth - 1)
	} else {
		inCallback()
	}
}

func init() {
	places["callback"] = func() { inCallback = report; C.callBack(1) }
	places["crash-in-c"] = func() { C.crash(nil) }
	places["crash-in-callback"] = func() { inCallback = func() { grow(16); places["fatal"]() }; C.callBack(0) }
	stepsInC = func() {
		inCallback = leapFurther // the goroutine's stack moves while C runs
		C.callBack(1)
		C.signalSelf()
	}
}

//go:noinline
func leapFurther() {
	if never {
		var room [40 << 10]byte
		room[sink&1023] = 1
		sink = int(room[sink&511])
	}
}

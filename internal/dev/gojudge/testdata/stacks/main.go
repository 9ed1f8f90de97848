// Stacks goes to the place in the runtime that its argument names, and exits there. Before that, it or
// the runtime prints its stack. The place "steps" prints nothing: it is for a tracer that single-steps.
package main

import (
	"crypto/rand"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	"time"
)

func init() { runtime.LockOSThread() } // the tracer watches only the first thread

var places = map[string]func(){
	"plain":    func() { inlined(report) },
	"nil-load": func() { defer func() { report() }(); sink = load(nil) + 1 },
	"divide":   func() { defer func() { report() }(); sink = divide(sink) + 1 },
	"nil-call": func() { defer func() { report() }(); inlined(nil); sink++ },
	"fatal":    func() { inlined(func() { new(sync.Mutex).Unlock() }) },
	"overflow": func() { debug.SetMaxStack(1 << 16); grow(-1) },
	"signal":   func() { inlined(func() { raise(syscall.SIGQUIT) }) },
	"steps":    func() { go preempt(); time.Sleep(time.Millisecond); raise(syscall.SIGUSR2); steps() },
}

func main() {
	places[os.Args[1]]()
	os.Exit(0)
}

var (
	sink  int
	never bool
)

func inlined(f func()) { f() }

//go:noinline
func load(p *int) int { return *p }

//go:noinline
func divide(by int) int { return 100 / by }

//go:noinline
func grow(levels int) int {
	var room [2048]byte
	if levels == 0 {
		return 0
	}
	room[sink&1023] = 1
	return grow(levels-1) + int(room[levels&1023])
}

//go:noinline
func raise(signal syscall.Signal) {
	syscall.RawSyscall(syscall.SYS_TGKILL, uintptr(syscall.Getpid()), uintptr(syscall.Gettid()), uintptr(signal))
}

// report prints its callers as a crash would, and exits.
//
//go:noinline
func report() {
	pcs := make([]uintptr, 64)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs)])
	for frame, more := frames.Next(); frame.PC != 0; frame, more = frames.Next() {
		print(frame.Function, "()\n\t", frame.File, ":", frame.Line, "\n")
		if !more {
			break
		}
	}
	os.Exit(2)
}

var (
	stepsInC       = func() {}
	ready          = make(chan bool, 1)
	spinning, done int32
	random         [1]byte
)

//go:noinline
func steps() {
	sink = int(time.Since(time.Now()))
	leap()
	runtime.Gosched()
	survive()
	stepsInC()
	ready <- true
	spin()
	if runtime.GOARCH == "amd64" {
		rand.Read(random[:]) // it calls the vDSO, and mmap
	}
}

// leap makes the stack grow once, since every frame that moves costs the tracer a thousand steps.
//
//go:noinline
func leap() {
	if never { // clearing the room would cost a step for each word
		var room [12 << 10]byte
		room[sink&1023] = 1
		sink = int(room[sink&511])
	}
}

//go:noinline
func survive() {
	defer func() { recover() }()
	sink = load(nil)
}

// spin makes no call, so only a signal can preempt it.
//
//go:noinline
func spin() {
	for done == 0 {
		spinning = 1
	}
}

func preempt() {
	for <-ready; spinning == 0; {
		time.Sleep(time.Millisecond)
	}
	runtime.ReadMemStats(new(runtime.MemStats)) // it stops the world
	done = 1
}

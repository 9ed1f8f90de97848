package main

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// tidying holds the steps that must run before a signal ends the process. The first signal takes the lock
// and never gives it back, so no step is added or removed after that.
var tidying = struct {
	sync.Mutex
	steps map[chan os.Signal]func()
}{steps: map[chan os.Signal]func(){}}

// onSignal makes a signal such as Ctrl-C call the function tidy, and then end the process. Calling release
// undoes that. If a signal has come already, release does not return, since the process is ending.
func (c *console) onSignal(tidy func()) (release func()) {
	signals := make(chan os.Signal, 1)
	tidying.Lock()
	defer tidying.Unlock()
	tidying.steps[signals] = tidy
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	spared := make(chan struct{})
	go func() {
		if s := <-signals; s != nil {
			c.endBy(s)
		}
		close(spared)
	}()
	return func() {
		signal.Stop(signals) // which first delivers any signal that is on its way
		close(signals)
		<-spared
		tidying.Lock()
		defer tidying.Unlock()
		delete(tidying.steps, signals)
	}
}

// endBy runs the steps in tidying, and then ends the process by sending it the signal again. A shell that
// runs the command in a loop then stops too, which it would not after a plain exit.
func (c *console) endBy(s os.Signal) {
	tidying.Lock()
	for _, tidy := range tidying.steps {
		tidy()
	}
	signal.Reset(s)
	if c.terminal { // otherwise there is no progress to erase, and a write to a full pipe may hold c.mu
		c.setActivity("")
	}
	self, err := os.FindProcess(os.Getpid())
	if err == nil && self.Signal(s) == nil {
		time.Sleep(time.Second) // the signal may be delivered to another thread, a little later
	}
	os.Exit(1)
}

// interruptibly runs a job that must tidy up before the process ends, such as a download. A signal cancels
// the job's context, and ends the process once the job has returned.
func (c *console) interruptibly(ctx context.Context, job func(context.Context)) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	returned := make(chan struct{})
	release := c.onSignal(func() {
		cancel()
		<-returned
	})
	job(ctx)
	close(returned)
	release()
}

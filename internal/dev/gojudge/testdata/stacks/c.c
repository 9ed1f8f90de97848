//go:build cgo

#include <signal.h>
#include "_cgo_export.h"

volatile int calls;

void callBack(int depth) { fromC(depth); calls++; }
int crash(int *p) { return *(volatile int *)p; }
void signalSelf(void) { raise(SIGWINCH); calls++; }

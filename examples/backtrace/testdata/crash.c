/* Crashes in a signal handler, under inlined calls and a callback from the C library. */
#include <signal.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline))

volatile long sink;
int *volatile nowhere;

KEEP void give_up(int status, double scale, float part) {
	if (scale > part)
		__builtin_trap();
	sink = status + scale + part;
}

KEEP void handler(int number) {
	give_up(128 + number, number + 0.5, number / 4.0f);
	sink = number;
}

KEEP void store(int *to, short value) {
	*to = value;
	sink = value;
}

static inline __attribute__((always_inline)) void inlined(long depth, unsigned mask) {
	store(nowhere, depth - 10);
	sink = depth + mask;
}

/* With -O2, passed is in no register once the call is under way. */
KEEP void forgetful(long passed, long kept) {
	sink = passed;
	inlined(kept, 0xfffffff0u);
	sink = kept;
}

KEEP void recurse(int depth, unsigned long long wide) {
	if (depth == 0)
		forgetful(4242, wide >> 60);
	else
		recurse(depth - 1, wide * 3);
	sink = depth + wide;
}

static int compare(const void *a, const void *b) {
	recurse(2 + sink, 0x0123456789abcdef);
	return *(const int *)a - *(const int *)b;
}

int main(void) {
	int numbers[] = {1, 0};
	signal(SIGSEGV, handler);
	qsort(numbers, 2, sizeof numbers[0], compare);
	return numbers[0];
}

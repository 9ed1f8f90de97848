// What a generated program in C or C++ needs. On AArch64 it has no C library.
typedef __SIZE_TYPE__ size_t;
#ifdef __cplusplus
extern "C" {
#define _Bool bool
#endif
#if __SIZEOF_POINTER__ == 8
typedef __int128 widest;
#else
typedef long long widest;
#endif
enum colour { RED, BLUE = 100 };

#ifdef __aarch64__
static long call(long number, long a, const void *b, long c) {
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = (long)b, x2 __asm__("x2") = c;
	__asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
	return x0;
}
#define write(file, data, size) call(64, file, data, size)
__attribute__((noreturn, noinline)) void _exit(int status) { for (;;) call(93, status, 0, 0); }
void *memset(void *to, int c, size_t n) { while (n--) ((volatile char *)to)[n] = c; return to; }
void *memcpy(void *to, const void *from, size_t n) { while (n--) ((volatile char *)to)[n] = ((const char *)from)[n]; return to; }
int main(void);
void _start(void) { _exit(main()); }
#else
long write(int, const void *, size_t);
__attribute__((noreturn)) void _exit(int);
#endif

__attribute__((noreturn, noinline, weak)) void finish(void) { _exit(0); }

volatile long long sink;
volatile long double float_sink;
volatile int yes = 1;
volatile char passed[1024];
#ifdef __cplusplus
}
#endif

#ifdef __clang__
#define OPAQUE __attribute__((noinline, weak))
#define UNOPTIMISED __attribute__((noinline, optnone))
#else
#define OPAQUE __attribute__((noipa))
#define UNOPTIMISED __attribute__((noipa, optimize("O0")))
#endif
#define ESCAPE(v) __asm__ volatile("" : : "r"(&v) : "memory")

#ifdef PRINT
// SHOW prints a variable and a mask of its bits that were set, which the statements that follow v write into m.
#define SHOW(slot, v, ...) { \
	__typeof__(v) m; \
	__builtin_memset((void *)&m, 0, sizeof m); \
	__VA_ARGS__ \
	int head[] = {slot, (int)sizeof m}; \
	write(1, head, sizeof head), write(1, &v, sizeof m), write(1, &m, sizeof m); \
}
#define ONES(x) __builtin_memset(&x, -1, sizeof x > 8 && __builtin_classify_type(x) == 8 && __LDBL_MANT_DIG__ == 64 ? 10 : sizeof x);
#else
#define SHOW(...)
#endif

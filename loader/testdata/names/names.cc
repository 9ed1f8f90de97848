#include <coroutine>

volatile int sink;
typedef unsigned long size_type;
typedef const char *text;

template <class T> struct W { T t; };
template <unsigned N, int M = 7> struct Buffer { char b[N * M]; };
template <char C> struct Letter { char b[C]; };
enum class Colour { red, green, blue };
template <Colour C> struct Tinted { char b[1 + int(C)]; };
struct Point { char c; };

namespace ns {
inline namespace v1 { struct Point { int x, y, z; }; }
template <class T> struct Box {
  struct Lid { T t; } lid;
  void put(T t) { lid.t = t; }
};
template <class T> struct ok { static const bool value = true; };
template <bool, class T> struct enable { typedef T type; };
}

W<W<int>> nested;
W<unsigned long> wide;
W<short> narrow;
W<const char *> pointing;
W<int (*)()> calling;
W<ns::Point> inner;
W<Point> outer;
Buffer<3, 2> small;
Buffer<5> large;
Letter<'a'> letter;
Tinted<Colour::blue> tinted;
Colour colour;
size_type size;
text words;

template <class T> T twice(T t) { return t + t; }
template <class T> typename ns::enable<ns::ok<T>::value, T *>::type copy(T *a, T *b) { *a = *b; return a; }
template <class T> auto sum(T a) -> decltype(a + a) { return a + a; }
template <class T> int (*pick(T))(int) { return twice<int>; }
template <class... T> void all(T &&...) {}
template <class F> int apply(F f) { return f(1); }
int over(int) { return 1; }
int over(const char *) { return 2; }
int operator""_k(unsigned long long n) { return n; }
namespace { int shy(int n) { return n; } }
static int hidden(int n) { static int calls; return calls += n; }
static int hidden(double) { return 0; }

struct Number {
  ~Number() {}
  bool operator<(const Number &) const { return true; }
  template <class T> int operator<<(T) { return 0; }
  template <class T> bool operator>(T) { return false; }
  void operator()() {}
  int operator[](int) & { return 0; }
  operator size_type() const { return 0; }
  operator ns::Point() { return {}; }
  static void *operator new[](size_type) { return &size; }
  static void operator delete[](void *) {}
  struct { void inside() {} } unnamed;
  [[gnu::abi_tag("v2")]] void tagged() {}
};

extern "C" {
int first_name(int n) { return n; }
int second_name(int) __attribute__((alias("first_name")));
int counter = 1;
extern int other_counter __attribute__((alias("counter")));
}
int mangled_alias(int) __attribute__((alias("first_name")));

struct Task {
  struct promise_type {
    Task get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
};
Task count(int n) { co_await std::suspend_never{}; sink = n; }

int main() {
  int a = 1, b = 2;
  ns::Box<char>().put(1);
  ns::Box<double>().put(1);
  Number n, *many = new Number[2];
  delete[] many;
  n();
  n.unnamed.inside();
  n.tagged();
  ns::Point p = n;
  struct Local { int get() const { return 1; } } local;
  all(a, 1.0);
  all();
  count(1);
  sink = apply([&](int x) { return x + a; }) + apply([n](auto x) { return [x] { return x; }(); });
  return twice(1) + twice(size) + *copy(&a, &b) + sum(1) + pick(1)(1) + over(1) + over("") + 1_k + shy(1) + hidden(1) +
         hidden(1.0) + (n < n) + (n << 1) + (n > 'c') + n[0] + size_type(n) + p.x + local.get();
}

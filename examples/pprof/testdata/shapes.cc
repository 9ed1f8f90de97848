// The program prints its load bias and its mappings, from which the test makes a profile.
#include <link.h>
#include <stdio.h>

#include "shapes.h"

namespace geo {
__attribute__((noinline)) long total(const Box<int> *boxes, int count) {
  long sum = 0;
  for (int i = 0; i < count; i++)
    sum += boxes[i].area();
  return sum;
}
}  // namespace geo

int main(int argc, char **) {
  printf("%#lx\n", static_cast<unsigned long>(_r_debug.r_map->l_addr));
  FILE *maps = fopen("/proc/self/maps", "r");
  for (int c; (c = getc(maps)) != EOF;)
    putchar(c);
  geo::Box<int> boxes[] = {{argc, 2}, {3, argc}};
  return geo::total(boxes, argc) + geo::longest(boxes[1]) == 0;
}

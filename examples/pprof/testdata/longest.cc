#include "shapes.h"

long geo::longest(const Box<int> &box) {
  auto weigh = [&](int side) { return scaled(side, box.area()); };
  return box.width > box.height ? weigh(box.width) : weigh(box.height) + 1;
}

namespace geo {

inline long scaled(long length, long by) {
  return length * by + (length >> 3);
}

template <class T>
struct Box {
  T width, height;
  long area() const {
    return scaled(width, height) ^ width;
  }
};

long longest(const Box<int> &box);

}  // namespace geo

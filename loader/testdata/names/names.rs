use std::hint::black_box;
trait Shape { fn area(&self) -> u32; }
trait Solid { fn volume(&self) -> u32 { 0 } }
struct Square(u32);
struct Circle(u32);
impl Solid for Square {}
impl Shape for Square { #[inline(always)] fn area(&self) -> u32 { black_box(self.0) * self.0 } }
impl Shape for Circle { fn area(&self) -> u32 { 3 * self.0 * self.0 } }
struct Pair<A, B>(A, B);
impl<A: Copy, B> Pair<A, B> { fn first(&self) -> A { self.0 } }
fn pick<T>(t: T) -> T { t }
mod volatile { pub fn union<T>(t: T) -> T { t } pub fn signed<T>(t: T) -> T { t } }
fn main() {
    black_box((volatile::union(1u8), volatile::signed(1u8)));
    let shapes: Vec<Box<dyn Shape>> = vec![Box::new(Circle(1))];
    let total: u32 = shapes.iter().map(|s| s.area()).sum();
    black_box((total, Square(3).area(), Square(1).volume(), pick(1u8), pick("text")));
    black_box((Pair(1u32, 2u64).first(), Pair(1u8, [0u8; 2]).first(), pick as fn(u16) -> u16));
}

// What a generated program in Rust needs.
#![no_std]
#![no_main]
#![allow(warnings, arithmetic_overflow)]
use core::hint::black_box;

#[link(name = "c")]
extern "C" {
    fn write(file: i32, data: *const u8, size: usize) -> isize;
    fn _exit(status: i32) -> !;
}
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! { unsafe { _exit(1) } }
#[no_mangle]
extern "C" fn rust_eh_personality() {}

#[no_mangle]
static mut passed: [u8; 1024] = [0; 1024];
static mut sink: i64 = 0;
static yes: bool = true;

#[no_mangle]
#[inline(never)]
pub extern "C" fn finish() -> ! { unsafe { _exit(0) } }

macro_rules! load { ($x:expr) => { unsafe { core::ptr::read_volatile(&$x) } } }
macro_rules! store { ($x:expr, $v:expr) => { unsafe { core::ptr::write_volatile(&mut $x, $v) } } }

// show! prints a variable and a mask of its bytes that are not padding, given all its scalars.
macro_rules! show { ($slot:expr, $v:ident, $($part:expr),*) => {
    #[cfg(print)]
    unsafe {
        let (start, size, mut mask) = (&$v as *const _ as *const u8, core::mem::size_of_val(&$v), [0u8; 4096]);
        $(mask[&$part as *const _ as usize - start as usize..][..core::mem::size_of_val(&$part)].fill(0xff);)*
        write(1, [$slot as i32, size as i32].as_ptr() as *const u8, 8);
        write(1, start, size);
        write(1, mask.as_ptr(), size);
    }
} }

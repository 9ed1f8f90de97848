package namejudge

import (
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

const rustPrelude = `#![feature(adt_const_params, unsized_const_params)]
#![allow(warnings)]
use std::marker::{ConstParamTy, PhantomData};
pub struct Unit; pub struct _Low(pub u8); pub struct Größe; pub enum Either { Left(u8), _Right(u16) }
pub struct Pair<A: ?Sized, B: ?Sized>(PhantomData<A>, PhantomData<B>);
pub struct Int<const N: i64>; pub struct Wide<const N: u128>; pub struct Char<const C: char>; pub struct Flag<const B: bool>;
#[derive(PartialEq, Eq, ConstParamTy)] pub struct Point { x: i8, _y: (bool,) }
#[derive(PartialEq, Eq, ConstParamTy)] pub enum Shape { Dot, Line(u8, char), At { p: Point } }
pub struct Shaped<const S: Shape>; pub struct Text<const S: &'static str>; pub struct List<const L: &'static [u8]>;
pub trait Plain { fn provided(&self) -> u8 { (|| 1)() } }
pub trait Maker<T: ?Sized> { type Out: ?Sized; }
pub trait Named<const N: usize> { fn _name() {} }
#[inline(never)] pub fn of<T: ?Sized>() { call(|| 0); }
#[inline(never)] pub fn call<F: FnOnce() -> u8>(f: F) -> u8 { std::hint::black_box(f)() }
#[inline(never)] pub fn boxed(f: Box<dyn FnOnce() -> u8>) -> u8 { std::hint::black_box(f)() }
#[track_caller] pub fn tracked() -> u8 { 2 }
`

var rustGrammar = grammar{
	"basic": {"u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "u128", "i128", "usize", "isize", "f32", "f64", "bool", "char", "()", "Unit", "_Low", "Größe"},
	"type": {"‹basic›", "&'static ‹any›", "&'static mut ‹any›", "*const ‹any›", "*mut ‹any›", "[‹type›; ‹count›]", "(‹type›,)", "(‹type›, ‹type›)",
		"Pair<‹any›, ‹any›>", "Option<‹type›>", "‹abi›fn(‹type›, ‹type›) -> ‹type›", "‹abi›fn() -> !", `unsafe extern "C" fn(‹type›, ...)`,
		"fn(&‹type›, fn(&u8, &mut ‹type›)) -> u8", "for<'a> fn(&'a (dyn Plain + 'a)) -> &'a ‹basic›", "‹valued›", "‹valued›"},
	"any": {"‹basic›", "‹type›", "‹type›", "str", "[‹type›]", "(dyn Plain + Send + Sync)", "dyn Maker<‹any›, Out = ‹any›>",
		"dyn Iterator<Item = ‹type›>", "dyn Fn(&u8, ‹type›) -> ‹type›"},
	"valued": {"Flag<true>", "Flag<false>", "Int<‹int›>", "Wide<‹count›>", "Wide<{u128::MAX}>", "Char<‹char›>", "Shaped<{‹shape›}>",
		`Text<"">`, `Text<"a\"é'\n">`, "List<{&[1, ‹count›]}>"},
	"shape": {"Shape::Dot", "Shape::Line(‹count›, ‹char›)", "Shape::At { p: Point { x: -3, _y: (true,) } }"},
	"abi":   {"", "", "unsafe ", `extern "C" `, `unsafe extern "system" `, `extern "C-unwind" `},
	"count": {"0", "1", "15", "16", "200"},
	"int":   {"0", "-1", "63", "{i64::MIN}", "{i64::MAX}"},
	"char":  {"'a'", "' '", `'\''`, `'"'`, `'\\'`, `'\n'`, `'\0'`, "'é'", "'🦀'", "'>'", "'('", "','"},
	"value": {"0u8", "call(|| ‹value›)", "call(|| ‹value›) ^ call(|| ‹value›)", "boxed(Box::new(|| ‹value›))", "{ of::<‹any›>(); ‹value› }",
		"{ let f: fn() -> u8 = || ‹value›; call(f) }", "call(tracked as fn() -> u8)", "{ fn _inner() -> u8 { ‹value› } call(_inner) }",
		"{ call(|| Some(1).map(_Low).map_or(0, |low| low.0)); Some(2).map(Either::_Right); ‹value› }",
		"{ static _LOCAL: fn() -> u8 = || ‹value›; call(_LOCAL) }", "{ const C: fn() -> u8 = || ‹value›; C() }",
		"{ let mut f = Box::pin(async { (‹value›) as u8 }); std::hint::black_box(&mut f as &mut dyn std::future::Future<Output = u8>); 0 }"},
}

var rustStems = []string{"f", "_f", "__f", "_", "f_", "añ_b", "铁锈", "ω", "h0123456789abcdef", "add"}

// rustModule writes the items of a module.
func (w *writer) rustModule(depth int) {
	for range 3 {
		name, typ := w.fresh(rustStems...), w.fresh("S", "_S", "Δ")
		switch w.IntN(min(3+depth, 4)) {
		case 0:
			w.line("pub fn %s() -> u8 { %s }", name, w.expand(rustGrammar, "of::<‹any›>(); (‹value›) ^ (‹value›)", 4))
		case 1:
			w.line(w.expand(rustGrammar, `pub struct %[1]s<T: ?Sized>(PhantomData<T>); impl<T: ?Sized> Plain for %[1]s<T> {}
impl<T: ?Sized> %[1]s<T> { #[inline(never)] pub fn %[2]s<U>() -> u8 { ‹value› } }
pub fn %[2]s() -> u8 { %[1]s::<‹any›>::%[2]s::<‹type›>() ^ %[1]s::<‹any›>(PhantomData).provided() }`, 3), typ, name)
		case 2:
			w.line(w.expand(rustGrammar, `pub trait %s { fn %s() -> u8; }
impl %[1]s for ‹any› { #[inline(never)] fn %[2]s() -> u8 { ‹value› } }`, 3), typ, name)
		default:
			w.line("pub mod %s { use crate::*;", name)
			w.rustModule(depth - 1)
			w.line("}")
		}
	}
}

func TestRust(t *testing.T) {
	t.Parallel()
	testenv.Seeded(t, 1, func(t *testing.T, random *rand.Rand) {
		w := &writer{Rand: random}
		w.line(rustPrelude)
		for range 3 {
			w.rustModule(2)
		}
		// Optimising in several units gives suffixes such as .llvm.123.
		build := `RUSTC_BOOTSTRAP=1 rustc -g --edition=2021 --crate-type=lib -Zunstable-options ` + w.pick("", "-Copt-level=1 -Ccodegen-units=4") + " s.rs"
		dir := testenv.Build(t, build+" -o v0 -Csymbol-mangling-version=v0\n"+build+" -o legacy -Csymbol-mangling-version=legacy",
			map[string]string{"s.rs": w.String()}, "rustc")
		judgeFile(t, filepath.Join(dir, "v0"))
		judgeFile(t, filepath.Join(dir, "legacy"))
	})
}

module github.com/dwarfdump/dwarfdump/examples/pprof

go 1.26.0

require (
	github.com/google/pprof v0.0.0-20261118010117-084b33a85f63
	github.com/ianlancetaylor/demangle v0.0.0-20260724033716-83e58baca724
	github.com/dwarfdump/dwarfdump v0.0.0
)

require (
	github.com/klauspost/compress v1.20.5 // indirect
	github.com/ulikunitz/xz v0.5.17 // indirect
	golang.org/x/sys v0.50.0 // indirect
)

replace github.com/dwarfdump/dwarfdump => ../..

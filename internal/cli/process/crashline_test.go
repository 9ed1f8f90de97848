package process

import (
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/loader"
)

var crashLines = map[string]crashAddress{
	"[ 12.5]  ? tcp_v4_rcv+0x2b/0xe60\n":                  {Spec: symbolize.Spec{Name: "tcp_v4_rcv", Offset: 0x2b, Size: 0xe60}, role: afterCall},
	"May 1 host kernel:  f.isra.0+0x1/0x2 [nf_nat 6162]":  {Spec: symbolize.Spec{Name: "f.isra.0", Offset: 1, Size: 2, Module: "nf_nat"}, buildID: "ab", role: afterCall},
	" [<ffffffff8100>] f+0x1/0x2":                         {Spec: symbolize.Spec{Name: "f", Offset: 1, Size: 2}, role: afterCall},
	"RIP: 0010:f+0x1/0x2 [m]":                             {Spec: symbolize.Spec{Name: "f", Offset: 1, Size: 2, Module: "m"}},
	"pc : f+0x4/0x8":                                      {Spec: symbolize.Spec{Name: "f", Offset: 4, Size: 8}},
	"lr : f+0x4/0x8":                                      {Spec: symbolize.Spec{Name: "f", Offset: 4, Size: 8}, role: afterCall},
	"NIP [c000000000001234] f+0x4/0x8":                    {Spec: symbolize.Spec{Name: "f", Offset: 4, Size: 8}},
	"WARNING: CPU: 0 PID: 1 at a.c:3 f+0x4/0x8":           {Spec: symbolize.Spec{Name: "f", Offset: 4, Size: 8}},
	" ? f+0x0/0x8":                                        {Spec: symbolize.Spec{Name: "f", Offset: 0, Size: 8}},
	"./a.out(+0x1158)[0x55d0c0de1158]":                    {Spec: symbolize.Spec{Offset: 0x1158}, path: "./a.out", role: afterCall, printer: byGlibc},
	"3: /lib/libstdc++.so.6(_Z1fv+0x1d) [0x7f0000001158]": {Spec: symbolize.Spec{Name: "_Z1fv", Offset: 0x1d, Loaded: 0x7f0000001158}, path: "/lib/libstdc++.so.6", role: afterCall, printer: byGlibc},
	"prog() [0x401158]":                                   {Spec: symbolize.Spec{Offset: 0x401158}, path: "prog", role: afterCall, printer: byGlibc},
	"[0x401158]\n":                                        {Spec: symbolize.Spec{Offset: 0x401158}, role: afterCall, printer: byGlibc},
	"prog[0x401158]":                                      {Spec: symbolize.Spec{Offset: 0x401158}, path: "prog", role: afterCall, printer: byGlibc},
	"  #1 0x55d0  (/my dir (2)/a+0x1158) (BuildId: 6162)": {Spec: symbolize.Spec{Offset: 0x1158}, path: "/my dir (2)/a", buildID: "ab", printer: bySanitizer, role: steppedBack},
	"  #0 <null> <null> (libc++.so+0x10)":                 {Spec: symbolize.Spec{Offset: 0x10}, path: "libc++.so", printer: bySanitizer, role: steppedBack},
	"  #2 0x55d0 in f(int) (/a+0x10)":                     {Spec: symbolize.Spec{Offset: 0x10}, path: "/a", printer: bySanitizer, role: steppedBack},

	"\x1b[1;31mf\x1b[m\x1b(B+0x1#033[0m/0x2#011[m]": {Spec: symbolize.Spec{Name: "f", Offset: 1, Size: 2, Module: "m"}, role: afterCall},
	"a[7]: segfault at 0 ip 0000000000005158 sp 00007ffc00000000 error 4 in my app (deleted)[5000+1000]": {
		Spec: symbolize.Spec{Offset: 0x5158}, printer: bySegfault, path: "my app", code: loader.Mapping{Start: 0x5000, End: 0x6000, Offset: unknownOffset}},
	"traps: a[7] trap int3 ip:5158 sp:7ffc error:0 in a[1158,5000+1000] likely on CPU 1": {
		Spec: symbolize.Spec{Offset: 0x5158}, printer: bySegfault, role: afterCall, path: "a", code: loader.Mapping{Start: 0x5000, End: 0x6000, Offset: 0x1000}},
	"#0  0x0000000000005158 n/a (a + 0x1158)": {Spec: symbolize.Spec{Offset: 0x1158}, printer: bySystemd, pc: 0x5158, path: "a"},
	"#10 0x0000000000005158 f (a b + 0x1158)": {Spec: symbolize.Spec{Offset: 0x1158}, printer: bySystemd, pc: 0x5158, role: afterCall, path: "a b", function: "f"},
	"F DEBUG :   #00 pc 00001158  /a b/c\r\n": {Spec: symbolize.Spec{Offset: 0x1158}, printer: byAndroid, path: "/a b/c"},
	"#012 pc 0000000000001158  /base.apk!c.so (offset 0x4000) (f+24) (BuildId: 6162)": {
		Spec: symbolize.Spec{Offset: 0x1158}, printer: byAndroid, role: steppedBack, path: "/base.apk!/c.so", function: "f", within: 24, buildID: "ab"},
	"#01 pc 00001158  /c.so (ns::f(int)+24)": {Spec: symbolize.Spec{Offset: 0x1158}, printer: byAndroid, role: steppedBack, path: "/c.so"},
}

func TestParseCrashLine(t *testing.T) {
	for line, want := range crashLines {
		if got, ok := parseCrashLine(plainText(line)); got != want || !ok {
			t.Errorf("%q: got %+v, %v; want %+v", line, got, ok, want)
		}
	}
	for _, line := range []string{
		"", "RSP: 0018:ffffb0e0 EFLAGS: 0x10246", "table[0x10]", "  #0 main /a.c:5:3 (a.out+0xd0)",
		"f+0x1g", "f+0x1/", "f+0x1/0x2 [xf", "f+0x1/0x2 [m 616]", "f+0x1/0x12345678123456789", "ns::f+0x1", "/bin/f+0x1", "9f+0x1", "ld-f+0x1",
		"./a.out(main+0x1", "./a.out(main+0x1d) [0x55",
		"(a+0x1) (BuildId: 61", "#1  0x0000000000005158 n/a (n/a + 0x0)", "#01 pc 00001158  <unknown>", "#01 pc 0000115  /a",
		"a[7]: segfault at 0 ip 0000000000000158 sp 00007ffc00000000 error 14 in a[5000+1000]",
	} {
		if got, ok := parseCrashLine(plainText(line)); ok {
			t.Errorf("%q: got %+v", line, got)
		}
	}
}

// This file and the generated functions are the program that TestValues stops and reads.
package main

import (
	"errors"
	"fmt"
	"math/rand"
	"reflect"
	"runtime"
	"runtime/debug"
	"unsafe"
)

var (
	random = rand.New(rand.NewSource(1))
	never  bool
	kept   interface{}
)

// The test traces only the first thread.
func init() { runtime.LockOSThread() }

func main() {
	debug.SetGCPercent(-1)
	growStack(64)
	callAll()
}

// growStack makes the stack so large that it need not move later.
//
//go:noinline
func growStack(depth int) byte {
	var room [4096]byte
	if depth > 0 {
		room[depth] = growStack(depth - 1)
	}
	return room[random.Intn(len(room))]
}

// mark is called once a function has set its locals and results.
//
//go:noinline
func mark() {}

// touch makes the compiler keep a variable in memory, but not on the heap.
//
//go:noinline
func touch(unsafe.Pointer) {}

// prepare fills each field of the struct that values points at. It prints the field's name and bytes, and a
// mask that is 0 for padding, 1 for a blank field, which Go need not copy, and 0xff for the rest.
func prepare(values interface{}) {
	v := reflect.ValueOf(values).Elem()
	for i := 0; i < v.NumField(); i++ {
		field := v.Field(i)
		mask := make([]byte, field.Type().Size())
		fill(field, mask)
		data := unsafe.Slice((*byte)(unsafe.Pointer(field.UnsafeAddr())), len(mask))
		fmt.Printf("%s =%x =%x\n", v.Type().Field(i).Name, data, mask)
	}
}

func fill(v reflect.Value, mask []byte) {
	t := v.Type()
	switch t.Kind() {
	case reflect.Struct:
		for i := 0; i < t.NumField(); i++ {
			field := t.Field(i)
			part := mask[field.Offset:][:field.Type.Size()]
			if field.Name != "_" {
				fill(v.Field(i), part)
				continue
			}
			fill(reflect.New(field.Type).Elem(), part)
			for k := range part {
				part[k] &= 1
			}
		}
		return
	case reflect.Array:
		for i := 0; i < t.Len(); i++ {
			fill(v.Index(i), mask[i*int(t.Elem().Size()):])
		}
		return
	case reflect.Bool:
		v.SetBool(random.Intn(2) == 0)
	case reflect.Float32, reflect.Float64:
		v.SetFloat(random.NormFloat64())
	case reflect.Complex64, reflect.Complex128:
		v.SetComplex(complex(random.NormFloat64(), random.NormFloat64()))
	case reflect.String:
		v.SetString(string(make([]byte, 2+random.Intn(200))))
	case reflect.Slice:
		v.Set(reflect.MakeSlice(t, random.Intn(100), 100+random.Intn(100)))
	case reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
	case reflect.Interface:
		v.Set(reflect.ValueOf(errors.New("")))
	case reflect.Map:
		v.Set(reflect.MakeMap(t))
	case reflect.Chan:
		v.Set(reflect.MakeChan(t, 0))
	case reflect.Func:
		v.Set(reflect.MakeFunc(t, nil))
	default: // an integer
		random.Read(unsafe.Slice((*byte)(unsafe.Pointer(v.UnsafeAddr())), t.Size()))
	}
	for i := uintptr(0); i < t.Size(); i++ {
		mask[i] = 0xff
	}
}

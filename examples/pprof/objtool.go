package main

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"log"
	"math"
	"sync"

	"github.com/google/pprof/driver"

	"github.com/dwarfdump/dwarfdump/loader"
)

// An objTool opens the files that a profile's mappings name.
type objTool struct {
	config loader.Config
}

// An objFile is one mapping of a file into the profiled process.
type objFile struct {
	file    *loader.File
	name    string
	buildID string

	// bias is an address of the process minus its link-time address. pprof opens some files in which it never
	// looks up an address, so an error in finding the bias is kept until the first lookup.
	bias    uint64
	biasErr error

	checkOnce, warnOnce sync.Once
}

func (t objTool) Open(name string, start, limit, offset uint64, kernelSymbol string) (driver.ObjFile, error) {
	file, err := t.config.Open(context.Background(), name)
	if err != nil {
		return nil, err
	}
	id, err := file.BuildID()
	if err != nil {
		file.Close()
		return nil, err
	}
	f := &objFile{file: file, name: name, buildID: hex.EncodeToString(id)}
	// For a profile that has no mappings pprof makes one up. The addresses are then link-time ones already.
	madeUp := start == 0 && offset == 0 && (limit == 0 || limit == math.MaxUint64) && kernelSymbol == ""
	if !madeUp {
		f.bias, f.biasErr = file.LoadBias(loader.Mapping{Start: start, End: limit, Offset: offset}, kernelSymbol)
	}
	return f, nil
}

func (f *objFile) Name() string    { return f.name }
func (f *objFile) BuildID() string { return f.buildID }
func (f *objFile) Close() error    { return f.file.Close() }

// ObjAddr returns the link-time address of pc. pprof calls it after Close too.
func (f *objFile) ObjAddr(pc uint64) (uint64, error) { return pc - f.bias, f.biasErr }

// SourceLine returns the function at pc with the calls inlined there, innermost first.
func (f *objFile) SourceLine(pc uint64) ([]driver.Frame, error) {
	f.checkOnce.Do(f.warnOfMissingFiles)
	addr, err := f.ObjAddr(pc)
	if err != nil {
		return nil, f.warn(err)
	}
	frames, err := f.file.Frames(addr)
	if errors.Is(err, loader.ErrNotFound) {
		f.warn(f.file.CheckDWARF()) // fails if the file has no debug information
		return nil, err
	}
	stack := make([]driver.Frame, len(frames))
	for i, frame := range frames {
		stack[i] = driver.Frame{Func: frame.Function, File: frame.File, Line: frame.Line, Column: frame.Column, StartLine: frame.StartLine}
	}
	return stack, f.warn(err)
}

// warn prints err if it is the file's first error, since pprof itself prints none. It returns err.
func (f *objFile) warn(err error) error {
	if err != nil {
		if missing, ok := errors.AsType[*loader.MissingError](err); ok { // print less than its own message, which lists every path tried
			f.warnOnce.Do(func() { log.Printf("%q: cannot find %s %q", f.name, missing.Kind, cmp.Or(missing.Name, missing.ID)) })
		}
		f.warnOnce.Do(func() { log.Printf("%q", err) })
	}
	return err
}

// warnOfMissingFiles warns if a split file or a dwz file is missing, since the stacks will then lack inlined calls.
func (f *objFile) warnOfMissingFiles() {
	searches, err := f.file.Searches()
	f.warn(err)
	for _, s := range searches {
		if s.Found == "" && s.Kind != loader.DebugFile {
			f.warn(&loader.MissingError{Search: s})
		}
	}
}

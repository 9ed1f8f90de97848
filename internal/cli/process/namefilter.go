package process

// This file has the summaries of symbol tables that spare a search most files.

import (
	"bytes"
	"hash/maphash"
)

// A nameFilter is a Bloom filter of the names in one file: each name sets a few bits of one word. It takes a tenth
// of the memory of a map, and is quicker to fill. A nil filter may have any name.
type nameFilter []uint64

var nameSeed = maphash.MakeSeed()

// hashOfStem hashes a name without its version, its suffix or its member: the f of f@V2, f.isra.0 and f[1].x.
func hashOfStem(name []byte) uint64 {
	if end := bytes.IndexAny(name, "@.[%"); end >= 0 {
		name = name[:end]
	}
	return maphash.Bytes(nameSeed, name)
}

func newNameFilter(i *image) (nameFilter, error) {
	var hashes []uint64
	add := func(name []byte) { hashes = append(hashes, hashOfStem(name)) }
	for _, section := range i.build.sections {
		add([]byte(section))
	}
	if err := i.Mapped.EachSymbolName(add); err != nil {
		return nil, err
	}
	filter := make(nameFilter, len(hashes)+1)
	for _, hash := range hashes {
		word, bits := filter.slot(hash)
		*word |= bits
	}
	return filter, nil
}

func (f nameFilter) slot(hash uint64) (word *uint64, bits uint64) {
	return &f[hash>>32*uint64(len(f))>>32], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63)
}

func (f nameFilter) mayHave(hash uint64) bool {
	if f == nil {
		return true
	}
	word, bits := f.slot(hash)
	return *word&bits == bits
}

// indexMangledWords maps each identifier in the symbols of C++ and Rust to the images that have it. Both languages write
// an identifier after its length: _ZN3geo4areaEv has geo and area.
func indexMangledWords(images []*image) (map[string][]*image, error) {
	const longestWord = 256
	byWord := map[string][]*image{}
	for _, i := range images {
		addWords := func(name []byte) {
			if !bytes.HasPrefix(name, []byte("_Z")) && !bytes.HasPrefix(name, []byte("_R")) {
				return
			}
			for at := range name { // any digit may start a length, since an identifier or a hash may end in one
				start, length := at, 0
				for ; start < len(name) && name[start]-'0' <= 9 && length <= longestWord; start++ {
					length = length*10 + int(name[start]-'0')
				}
				if length == 0 || length > min(longestWord, len(name)-start) {
					continue
				}
				word := name[start : start+length]
				if have := byWord[string(word)]; have == nil || have[len(have)-1] != i {
					byWord[string(word)] = append(have, i)
				}
			}
		}
		if err := i.Guard(func() error { return i.Mapped.EachSymbolName(addWords) }); err != nil {
			return nil, err
		}
	}
	return byWord, nil
}

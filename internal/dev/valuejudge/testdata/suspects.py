# For gdb: reads each value of suspects.json, which lies beside the program, and prints whether it is wrong.
import base64
import json
import os

import gdb


def read(suspect, main):
    frame, depth = gdb.newest_frame(), 0
    while depth < suspect["Depth"] or frame.type() == gdb.TAILCALL_FRAME:
        depth += frame.type() == gdb.NORMAL_FRAME
        frame = frame.older()
    block = gdb.block_for_pc(main + suspect["Return"])
    while suspect["Name"] not in [symbol.name for symbol in block]:
        block = block.superblock
    return block[suspect["Name"]].value(frame)


def bytes_of(value, offset):
    """Yields the offset and contents of each byte that is not optimized out."""
    size, plain = value.type.sizeof, value.type.strip_typedefs()
    if plain.code == gdb.TYPE_CODE_ARRAY:  # gdb would cast an array's address
        step = plain.target().sizeof
        for i in range(size // step):
            yield from bytes_of(value[i], offset + i * step)
        return
    value = value.cast(gdb.selected_inferior().architecture().integer_type(8, False).array(size - 1))
    for i in range(size):
        if not value[i].is_optimized_out:
            yield offset + i, int(value[i])


def bit_fields_of(value, start):
    """Yields the first bit, the width and the contents of each bit-field that is not optimized out, as the rest of its byte may be."""
    plain = value.type.strip_typedefs()
    for field in plain.fields() if plain.code == gdb.TYPE_CODE_STRUCT else ():
        if not field.bitsize:
            yield from bit_fields_of(value[field], start + field.bitpos)
        elif not value[field].is_optimized_out:
            yield start + field.bitpos, field.bitsize, int(value[field])


def verdict(suspect):
    gdb.execute("delete")
    gdb.execute("starti")
    gdb.execute("set language c")
    main = int(gdb.parse_and_eval("(unsigned long)&main"))
    gdb.Breakpoint("*%d" % (main + suspect["Stop"])).ignore_count = suspect["Visit"] - 1
    gdb.execute("continue")
    data, mask = base64.b64decode(suspect["Data"]), base64.b64decode(suspect["Mask"])
    try:
        value = read(suspect, main)
        if value.type.sizeof != len(data):
            return "wrong"
        value.fetch_lazy()
        known = dict(bytes_of(value, 0))
        if any((byte ^ data[i]) & mask[i] for i, byte in known.items()):
            return "wrong"
        number, counts = int.from_bytes(data, "little"), int.from_bytes(mask, "little")
        if any((number >> first ^ bits) & counts >> first & (1 << width) - 1 for first, width, bits in bit_fields_of(value, 0)):
            return "wrong"
        return "right" if known else "optimized out"
    except gdb.error as error:
        # gdb cannot read pieces that GCC has marked as uninitialised. We flag them, so they need no more proof.
        # It refuses those of Clang's expressions that lack an operand or mix types, which are invalid, and some operations on 128 bits.
        refusals = ("GNU_uninit", "of stack", "stack underflow", "DWARF stack", "signed variant", "more than 8 bytes")
        is_wrong = isinstance(error, gdb.MemoryError) or any(words in str(error) for words in refusals)
        return "wrong" if is_wrong else str(error)


gdb.execute("set auto-solib-add off")
gdb.execute("set startup-with-shell off")
with open(os.path.join(os.path.dirname(gdb.current_progspace().filename), "suspects.json")) as file:
    for suspect in json.load(file):
        print("verdict:", verdict(suspect))

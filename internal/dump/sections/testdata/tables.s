# The small tables, with what compilers rarely write.
	.section .debug_abbrev,"",@progbits
	.uleb128 5, 0x5555, 1, 0x3333, 0x77, 3, 0x21
	.sleb128 -4
	.byte 0, 0, 0
	.byte 0
	.byte 1, 0x11, 0, 0, 0, 0

	.section .debug_str,"MS",@progbits,1
	.asciz "A 1"
	.asciz "tab\there\377"

	.section .debug_macinfo,"",@progbits
	.byte 3, 0, 1
	.byte 1, 2
	.asciz "A 1"
	.byte 2, 3
	.asciz "A"
	.byte 4, 4, 0, 0
	.byte 1, 2
	.asciz "B"
	.byte 0

	.section .debug_macro,"",@progbits
	.short 4
	.byte 2
	.long 0
	.byte 3, 0, 1, 1, 2
	.asciz "A 1"
	.byte 2, 3
	.asciz "A"
	.byte 5, 4
	.long 0
	.byte 6, 5
	.long 0
	.byte 7
	.long 0x30
	.byte 4, 0
	.short 5
	.byte 3
	.quad 0
	.byte 7
	.quad 0
	.byte 6, 5
	.quad 0
	.byte 0

	.section .debug_aranges,"",@progbits
	.long 9f-0f
0:	.short 2
	.long 0
	.byte 4, 0
	.long 0
	.long 0, 0, 0x10, 4, 0, 0
9:
	.section .debug_gnu_pubnames,"",@progbits
	.long 9f-0f
0:	.short 2
	.long 0, 0x40
	.irp kind, 0x00, 0x10, 0xa0, 0x30, 0x40, 0x50, 0x60, 0xf0
	.long 0x20
	.byte \kind
	.asciz "a\"b"
	.endr
	.long 0
9:
	.section .debug_addr,"",@progbits
	.long 4
	.short 5
	.byte 8, 0
	.long 8
	.short 5
	.byte 4, 0
	.long 0x1234

	.section .debug_str_offsets,"",@progbits
	.long 8
	.short 5, 0
	.long 0

# A name index with type units and no hash table.
	.section .debug_names,"",@progbits
	.long 9f-0f
0:	.short 5, 0
	.long 2, 1, 1, 0, 2, 2f-1f, 0
	.long 0, 0x40, 0x80
	.quad 0x123456789
	.long 0, 0
	.long 0, 3f-2f
1:	.uleb128 0x2e, 0x2e, 1, 0x0b, 2, 0x05, 3, 0x13, 4, 0x13, 5, 0x07, 0x2000, 0x19, 0x2222, 0x0f, 0, 0
	.uleb128 1, 0x5555, 3, 0x15, 0x2001, 0x0c, 1, 0x06, 0, 0
	.byte 0
2:	.byte 1, 0x20, 1
	.long 1
	.byte 0
3:	.byte 0x2e, 1
	.short 0
	.long 0x30, 0
	.quad 7
	.byte 99, 0
9:
# A name index with an empty bucket.
	.long 9f-0f
0:	.short 5, 0
	.long 1, 0, 0, 2, 1, 2f-1f, 4
	.ascii "abcd"
	.long 0
	.long 0, 1, 0x11
	.long 0, 0
1:	.byte 1, 0x2e, 0, 0, 0
2:	.byte 1, 1, 0
9:

# Every kind of list entry, in a file with no units.
	.section .debug_rnglists,"",@progbits
	.long 9f-0f
0:	.short 5
	.byte 4, 0
	.long 0
	.byte 1, 7, 4, 1, 2, 2, 3, 4, 3, 5, 6, 0
	.byte 5
	.long 0x1000
	.byte 4, 1, 2, 6
	.long 0x20, 0x30
	.byte 7
	.long 0x40
	.byte 8, 0
	.byte 4, 1, 2, 5
	.long -1
	.byte 4, 1, 2, 0
9:
	.long 8				# no lists
	.short 5
	.byte 8, 0
	.long 0

	.section .debug_loclists,"",@progbits
	.long 9f-0f
0:	.short 5
	.byte 4, 0
	.long 0
	.byte 1, 7, 4, 1, 2, 1, 0x50, 2, 3, 4, 1, 0x51, 3, 5, 6, 0, 5, 1, 0x30, 0
	.byte 0
	.byte 6
	.long 0x1000
	.byte 4, 1, 2, 1, 0x50, 7
	.long 0x20, 0x30
	.byte 1, 0x50, 8
	.long 0x40
	.byte 8, 1, 0x50, 0
9:
	.long 8				# no lists
	.short 5
	.byte 8, 0
	.long 0

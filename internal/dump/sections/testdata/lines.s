# Line tables with the opcodes and fields that compilers rarely write.
	.section .debug_line,"",@progbits
# A VLIW table with two vendor opcodes.
	.long 9f-0f
0:	.short 4
	.long 2f-1f
1:	.byte 4, 3, 1, -3, 12, 15
	.byte 0,1,1,1,1,0,0,0,1,0,0,1,2,0
	.asciz "dir"
	.byte 0
	.asciz "a.c"
	.uleb128 1, 77, 88
	.byte 0
2:	.byte 0, 9, 2			# set_address
	.quad 0x1000
	.byte 1				# copy
	.byte 2, 6			# advance_pc
	.byte 3, 5			# advance_line
	.byte 7, 8			# set_basic_block, const_add_pc
	.byte 9, 0x34, 0x12		# fixed_advance_pc
	.byte 10, 11, 12, 3		# prologue_end, epilogue_begin, set_isa
	.byte 0, 2, 4, 9		# set_discriminator
	.byte 42, 100
	.byte 13, 5, 0x81, 1, 14	# the vendor opcodes
	.byte 0, 3, 0x80, 1, 0xab	# unknown extended opcodes
	.byte 0, 1, 0x81
	.byte 0, 8, 3			# define_file
	.asciz "b.c"
	.byte 1, 2, 3
	.byte 4, 2, 5, 9, 1
	.byte 0, 1, 1
	.byte 0, 0			# padding
	.byte 0, 9, 2			# a discarded sequence
	.quad -1
	.byte 1, 42, 0, 1, 1
	.byte 0, 9, 2
	.quad 0x2000
	.byte 42, 0, 1, 1
9:
# A 64-bit version 5 table with every kind of file field, and no program.
	.long -1
	.quad 9f-0f
0:	.short 5
	.byte 8, 0
	.quad 9f-1f
1:	.byte 1, 1, 0, -5, 14, 4
	.byte 0, 1, 1
	.byte 1, 1, 0x1f, 1
	.quad 0
	.byte 6, 1, 0x0e, 2, 0x0b, 3, 0x06, 4, 0x0f, 5, 0x1e
	.uleb128 0x2001, 0x08
	.byte 2
	.quad 0
	.byte 0
	.long 5
	.byte 6
	.quad 1, 2
	.asciz "int x;\n"
	.quad 0
	.byte 0
	.long 5
	.byte 6
	.quad 1, 2
	.asciz ""
9:
# Four-byte addresses, and a discarded sequence alone.
	.long 9f-0f
0:	.short 2
	.long 2f-1f
1:	.byte 1, 1, -3, 12, 10
	.byte 0,1,1,1,1,0,0,0,1
	.byte 0, 0
2:	.byte 0, 5, 2
	.long -1
	.byte 10, 2, 1, 8, 0, 1, 1
9:
	.section .debug_line_str,"MS",@progbits,1
	.asciz "/build dir"
	.section .debug_str,"MS",@progbits,1
	.asciz "caf\303\251 \"1\"\\.c"

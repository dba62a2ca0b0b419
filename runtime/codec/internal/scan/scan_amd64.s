//go:build !purego

#include "textflag.h"

DATA  repeated<>+0(SB)/4, $0x02020202
DATA  repeated<>+4(SB)/4, $0x20202020
DATA  repeated<>+8(SB)/4, $0x5c5c5c5c
GLOBL repeated<>(SB), RODATA|NOPTR, $12

#define LOAD_CONSTANTS \
	VPBROADCASTD repeated<>+0(SB), Y5; \
	VPBROADCASTD repeated<>+4(SB), Y6; \
	VPBROADCASTD repeated<>+8(SB), Y7

// SPECIALS sets each byte of out to 0xff where that of in must be escaped: in^2 <= 0x20, or a backslash.
#define SPECIALS(in, out) \
	VPXOR    in, Y5, out; \
	VPMAXUB  out, Y6, out; \
	VPCMPEQB out, Y6, out; \
	VPCMPEQB in, Y7, Y8; \
	VPOR     out, Y8, out

// func markWide(marks, text *byte, n int) (ascii bool)
TEXT ·markWide(SB), NOSPLIT, $0-25
	MOVQ marks+0(FP), DI
	MOVQ text+8(FP), SI
	MOVQ n+16(FP), CX
	LOAD_CONSTANTS
	VPXOR Y4, Y4, Y4 // all bytes, ORed

block:
	VMOVDQU   (SI), Y0
	VMOVDQU   32(SI), Y1
	SPECIALS(Y0, Y2)
	SPECIALS(Y1, Y3)
	VPOR      Y0, Y1, Y0
	VPOR      Y0, Y4, Y4
	VPMOVMSKB Y2, AX
	VPMOVMSKB Y3, BX
	SHLQ      $32, BX
	ORQ       BX, AX
	MOVQ      AX, (DI)
	ADDQ      $64, SI
	ADDQ      $8, DI
	SUBQ      $64, CX
	JGT       block

	VPMOVMSKB Y4, AX
	TESTL     AX, AX
	SETEQ     ascii+24(FP)
	VZEROUPPER
	RET

// func quoteWide(out *[]byte, text string, mixed *bool) (done bool)
//
// SI reads and CX counts the bytes left. DI writes, and R9 is the last place where
// it may start a block and a quote. R10 gathers the high bits of the text.
TEXT ·quoteWide(SB), NOSPLIT, $0-33
	MOVQ out+0(FP), R8
	MOVQ text_base+8(FP), SI
	MOVQ text_len+16(FP), CX
	MOVQ (R8), R11
	MOVQ 8(R8), DI
	MOVQ 16(R8), R9
	ADDQ R11, DI
	LEAQ -34(R11)(R9*1), R9
	XORL R10, R10
	LOAD_CONSTANTS
	CMPQ DI, R9
	JGE  giveUp
	MOVB $'"', (DI)
	INCQ DI
	CMPQ CX, $128
	JGE  long

next:
	CMPQ DI, R9
	JGT  giveUp
	CMPQ CX, $32
	JLT  tail

	VMOVDQU   (SI), Y0
	VMOVDQU   Y0, (DI)
	SPECIALS(Y0, Y2)
	VPMOVMSKB Y0, BX
	VPMOVMSKB Y2, AX
	ORL       BX, R10
	TESTL     AX, AX
	JNE       escape
	ADDQ      $32, SI
	ADDQ      $32, DI
	SUBQ      $32, CX
	CMPQ      CX, $256
	JLT       next

	// Two blocks at a time, for as long as there is nothing to escape.
long:
	LEAQ      32(DI), AX
	CMPQ      AX, R9
	JGT       next
	VMOVDQU   (SI), Y0
	VMOVDQU   32(SI), Y1
	SPECIALS(Y0, Y2)
	SPECIALS(Y1, Y3)
	VPOR      Y2, Y3, Y2
	VPMOVMSKB Y2, AX
	TESTL     AX, AX
	JNE       next
	VMOVDQU   Y0, (DI)
	VMOVDQU   Y1, 32(DI)
	VPOR      Y0, Y1, Y0
	VPMOVMSKB Y0, BX
	ORL       BX, R10
	ADDQ      $64, SI
	ADDQ      $64, DI
	SUBQ      $64, CX
	CMPQ      CX, $64
	JGE       long
	JMP       next

	// The last block reads past the text, which is safe within its page. BZHI drops what it finds there.
tail:
	TESTQ     CX, CX
	JEQ       finish
	MOVL      SI, AX
	ANDL      $4095, AX
	CMPL      AX, $4064
	JGT       pageEnd
	VMOVDQU   (SI), Y0
	VMOVDQU   Y0, (DI)
	SPECIALS(Y0, Y2)
	VPMOVMSKB Y0, BX
	VPMOVMSKB Y2, AX
	BZHIL     CX, BX, BX
	ORL       BX, R10
	BZHIL     CX, AX, AX
	JNE       escape
	ADDQ      CX, DI

finish:
	MOVB  $'"', (DI)
	INCQ  DI
	SUBQ  R11, DI
	MOVQ  DI, 8(R8)
	MOVQ  mixed+24(FP), AX
	TESTL R10, R10
	SETNE BX
	ORB   BX, (AX)
	MOVB  $1, done+32(FP)
	VZEROUPPER
	RET

	// AX marks the bytes to escape in the block just copied.
escape:
	TZCNTL AX, AX
	ADDQ   AX, SI
	ADDQ   AX, DI
	SUBQ   AX, CX

	// One byte, which near the end of a page may also be a plain one.
pageEnd:
	MOVBLZX (SI), BX
	INCQ    SI
	DECQ    CX
	LEAQ    ·escapes(SB), DX
	MOVBLZX (DX)(BX*1), AX
	TESTL   AX, AX
	JEQ     plain
	CMPL    AX, $'u'
	JEQ     giveUp
	MOVB    $0x5c, (DI)
	MOVB    AX, 1(DI)
	ADDQ    $2, DI
	JMP     next

plain:
	MOVB BX, (DI)
	INCQ DI
	ANDL $0x80, BX
	ORL  BX, R10
	JMP  next

giveUp:
	MOVB $0, done+32(FP)
	VZEROUPPER
	RET

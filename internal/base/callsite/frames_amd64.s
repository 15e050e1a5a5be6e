//go:build gc

#include "textflag.h"

// func ReadFrames(t *Frames)
TEXT ·ReadFrames(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ t+0(FP), DI
	MOVQ 8(BP), AX
	MOVQ AX, 0(DI)
	MOVQ (BP), SI
	MOVQ 8(SI), AX
	MOVQ AX, 8(DI)
	MOVQ (SI), SI
	MOVQ 8(SI), AX
	MOVQ AX, 16(DI)
	RET

// func Goroutine() uintptr
TEXT ·Goroutine(SB), NOSPLIT, $0-8
	MOVQ (TLS), AX
	MOVQ AX, ret+0(FP)
	RET

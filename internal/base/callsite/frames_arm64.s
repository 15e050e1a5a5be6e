//go:build gc

#include "textflag.h"

// func ReadFrames(t *Frames)
TEXT ·ReadFrames(SB), NOSPLIT|NOFRAME, $0-8
	MOVD t+0(FP), R0
	MOVD 8(R29), R1
	MOVD R1, 0(R0)
	MOVD (R29), R2
	MOVD 8(R2), R1
	MOVD R1, 8(R0)
	MOVD (R2), R2
	MOVD 8(R2), R1
	MOVD R1, 16(R0)
	RET

// func Goroutine() uintptr
TEXT ·Goroutine(SB), NOSPLIT, $0-8
	MOVD g, R0
	MOVD R0, ret+0(FP)
	RET

//go:build gc

#include "textflag.h"

// func ownRecord() *record
TEXT ·ownRecord(SB), NOSPLIT|NOFRAME, $0-8
	MOVD R29, R0
	MOVD R0, ret+0(FP)
	RET

// func Goroutine() uintptr
TEXT ·Goroutine(SB), NOSPLIT, $0-8
	MOVD g, R0
	MOVD R0, ret+0(FP)
	RET

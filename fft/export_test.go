package fft

import "testing"

// CutIntoPieces has small slabs cut as large ones are, until a test ends.
func CutIntoPieces(t testing.TB) {
	usual := leastPiece
	leastPiece = 1
	t.Cleanup(func() { leastPiece = usual })
}

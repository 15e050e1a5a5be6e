package gpu

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device"
)

func TestSmallPiecesOfASimplifiedCopyMoveTheSameBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	source := make([]byte, 16<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(source) // never fails
	for _, box := range [][3]int{{1, 1, 1}, {5, 1, 7}, {5, 7, 1}, {3, 4, 5}, {pieceBytes + 9, 2, 2}, {4, 40_000, 2}, {1000, 300, 9}, {pieceBytes/2 + 1, 1, 3}} {
		for range 8 {
			c := device.Copy{Width: box[0], Rows: box[1], Planes: box[2]}
			for _, side := range []*device.Side{&c.Dst, &c.Src} {
				side.RowPitch = c.Width + 3*random.IntN(2)
				side.PlanePitch = side.RowPitch * (c.Rows + random.IntN(2))
			}
			want, got := make([]byte, c.Planes*c.Dst.PlanePitch), make([]byte, c.Planes*c.Dst.PlanePitch)
			c.Src.Data, c.Dst.Data = unsafe.Pointer(&source[0]), unsafe.Pointer(&want[0])
			c.OnHost()

			c.Dst.Data = unsafe.Pointer(&got[0])
			moved := 0
			for piece := range pieces(simplify(c)) {
				moved += piece.Bytes()
				if max(piece.Width, rowCost)*piece.Rows*piece.Planes > pieceBytes {
					t.Fatalf("the piece %+v is too large", piece)
				}
				piece.OnHost()
			}
			if moved != c.Bytes() || !bytes.Equal(got, want) {
				t.Fatalf("the pieces of %+v move other bytes", c)
			}
		}
	}
}

package output_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/output"
)

// savePGM writes a 16-bit grey image in Netpbm's format: a line of text, and big-endian numbers.
func savePGM(q *celerity.Queue, path string, image buffer.Buffer2[uint16]) {
	q.Helper()
	members, err := output.Members(image)
	if err != nil {
		q.Fail(err)
		return
	}
	pixels := output.Array{Box: image.Bounds(), Columns: members[0].Columns, Width: 2, BigEndian: true}
	output.Save{
		Name: "savePGM", Path: path, Arrays: []output.Array{pixels},
		Begin: func(f *os.File) (int64, error) {
			n, err := fmt.Fprintln(f, "P5", pixels.Box.Len(1), pixels.Box.Len(0), 65535)
			if err != nil {
				return 0, err
			}
			return int64(n), f.Truncate(int64(n) + pixels.Size())
		},
	}.Submit(q)
}

func Example() {
	dir, err := os.MkdirTemp("", "format")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "image.pgm")

	err = celerity.Run(context.Background(), func(q *celerity.Queue) error {
		savePGM(q, path, buffer.From2(q, []uint16{1, 2, 3, 4, 5, 0x0106}, 3, 2))
		return nil
	}, celerity.WithRanks(2))
	if err != nil {
		log.Fatal(err)
	}
	content, err := os.ReadFile(path)
	fmt.Printf("%q %v\n", content, err)
	// Output: "P5 2 3 65535\n\x00\x01\x00\x02\x00\x03\x00\x04\x00\x05\x01\x06" <nil>
}

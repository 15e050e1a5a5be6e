package picture_test

import (
	"context"
	"fmt"
	"image/png"
	"log"
	"os"
	"path/filepath"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/picture"
)

func Example() {
	dir, err := os.MkdirTemp("", "plate")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "plate.png")

	err = celerity.Run(context.Background(), func(q *celerity.Queue) error {
		u := buffer.From2(q, []float32{1, 2, 3, 4, 5, 6}, 2, 3)
		picture.Save(q, path, u, picture.Range(0, 10))
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	f, err := os.Open(path)
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()
	size, err := png.DecodeConfig(f)
	fmt.Println(size.Width, size.Height, err)
	// Output: 643 389 <nil>
}

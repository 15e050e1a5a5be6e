package npy_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/npy"
)

func ExampleSave() {
	dir, err := os.MkdirTemp("", "npy")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "positions.npy")

	err = celerity.Run(context.Background(), func(q *celerity.Queue) error {
		positions := buffer.From1(q, [][3]float32{{0, 0, 0}, {1, 2, 3}})
		npy.Save(q, path, positions) // each rank writes its part while the program goes on
		shape, err := npy.Shape(q, path)
		if q.Rank() == 0 {
			fmt.Println(shape)
		}
		return err
	}, celerity.WithRanks(2))
	if err != nil {
		log.Fatal(err)
	}
	// Output: [2 3]
}

func ExampleLoad2() {
	err := celerity.Run(context.Background(), func(q *celerity.Queue) error {
		// The file holds big-endian float64 in Fortran order.
		field, err := npy.Load2[float32](q, "testdata/grid-fortran-big-f8.npy", npy.Finite())
		if err != nil {
			return err
		}
		row, err := celerity.FenceBox(q, field, field.Bounds().With(0, 6, 7)).Wait()
		if q.Rank() == 0 {
			fmt.Println(field.Bounds(), row)
		}
		return err
	}, celerity.WithRanks(3))
	if err != nil {
		log.Fatal(err)
	}
	// Output: [0,7)×[0,5) [30 31 32 33 34]
}

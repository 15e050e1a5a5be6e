package vtk_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/vtk"
)

func Example() {
	dir, err := os.MkdirTemp("", "flow")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	err = celerity.Run(context.Background(), func(q *celerity.Queue) error {
		pressure := buffer.Zeros2[float64](q, 30, 40)
		vx, vy := buffer.Zeros2[float32](q, 30, 40), buffer.Zeros2[float32](q, 30, 40)
		series, err := vtk.Open(q, dir)
		if err != nil {
			return err
		}
		for step := range 3 {
			series.Write(0.5*float64(step), vtk.Image{
				Fields:  vtk.Fields{"pressure": pressure, "velocity": vtk.Vector{vx, vy}},
				Spacing: [3]float64{0.1, 0.1},
			})
			// The kernels of a step go here.
		}
		return nil
	}, celerity.WithRanks(2))
	if err != nil {
		log.Fatal(err)
	}
	files, _ := os.ReadDir(dir)
	for _, f := range files {
		fmt.Println(f.Name())
	}
	// Output:
	// frame-000000.vti
	// frame-000001.vti
	// frame-000002.vti
	// series.pvd
}

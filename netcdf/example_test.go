package netcdf_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/netcdf"
	"github.com/celerity-go/celerity/output"
)

func Example() {
	dir, err := os.MkdirTemp("", "lake")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	program := func(q *celerity.Queue) error {
		depth := buffer.Zeros2[float32](q, 30, 40)
		metres := netcdf.Axis{Spacing: 25, Units: "m"}
		file, err := netcdf.Open(q, filepath.Join(dir, "lake.nc"), netcdf.Layout{
			Axes:      map[string]netcdf.Axis{"time": {Units: "s"}, "y": metres, "x": metres},
			Variables: map[string]netcdf.Variable{"depth": {Units: "m"}},
		})
		if err != nil {
			return err
		}
		for step := range 3 {
			file.Write(60*float64(step), netcdf.Fields{"depth": depth})
			// The kernels of a step go here.
		}
		return nil
	}
	fmt.Println("first run:", celerity.Run(context.Background(), program))
	fmt.Println("second run refused:", errors.Is(celerity.Run(context.Background(), program), output.ErrUsed))
	// Output:
	// first run: <nil>
	// second run refused: true
}

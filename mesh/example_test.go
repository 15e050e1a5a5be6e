package mesh_test

import (
	"context"
	"fmt"
	"log"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/mesh"
)

// spread gives each corner of a triangle a third of its mass.
type spread struct {
	Mass  mesh.Read[float64]
	Share mesh.Scatter[float64]
}

func (k *spread) Run(cell mesh.Element) {
	for corner := range 3 {
		k.Share.Add(cell, corner, k.Mass.At(cell)/3)
	}
}

func Example() {
	err := celerity.Run(context.Background(), func(q *celerity.Queue) error {
		cells, nodes := mesh.NewSet(q, "cells", 2), mesh.NewSet(q, "nodes", 4)
		corners := mesh.NewMap(cells, nodes, buffer.From2(q, []int32{0, 1, 2, 2, 1, 3}, 2, 3))
		if err := mesh.Partition(q, mesh.ByGraph(), corners); err != nil {
			return err
		}
		mass, share := mesh.FieldFrom(q, cells, buffer.From1(q, []float64{3, 30})), mesh.NewField[float64](q, nodes)
		mesh.For(q, cells, spread{Mass: mass.Read(), Share: share.Reduce(corners)})
		values, err := celerity.Fence(q, share).Wait()
		if q.Rank() == 0 {
			fmt.Println(values)
		}
		return err
	}, celerity.WithRanks(2), celerity.WithBackend("go"))
	if err != nil {
		log.Fatal(err)
	}
	// Output: [1 11 11 10]
}

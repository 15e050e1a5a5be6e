package sorting_test

import (
	"context"
	"fmt"
	"log"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/sorting"
)

// Sorting the indices by their keys gives the order of the keys. Equal keys keep theirs.
func Example() {
	err := celerity.Run(context.Background(), func(q *celerity.Queue) error {
		energies := buffer.From1(q, []float64{2.5, -1, 2.5, 0})
		indices := buffer.From1(q, []int{0, 1, 2, 3})
		if err := sorting.ByKey(q, energies, indices); err != nil {
			return err
		}
		order, err := celerity.Fence(q, indices).Wait()
		fmt.Println(order)
		return err
	}, celerity.WithBackend("go")) // a test file can have no generated code
	if err != nil {
		log.Fatal(err)
	}
	// Output: [1 3 0 2]
}

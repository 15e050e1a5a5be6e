package scan_test

import (
	"context"
	"fmt"
	"log"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/scan"
)

// The exclusive scan of the rows' lengths gives where each row starts.
func Example() {
	err := celerity.Run(context.Background(), func(q *celerity.Queue) error {
		rows := buffer.From1(q, []int32{3, 0, 2, 4})
		scan.Exclusive(q, rows, rows)
		starts, err := celerity.Fence(q, rows).Wait()
		fmt.Println(starts)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: [0 3 3 5]
}

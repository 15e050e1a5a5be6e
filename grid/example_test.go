package grid_test

import (
	"fmt"

	"github.com/celerity-go/celerity/grid"
)

func ExampleBox() {
	plate := grid.Size(6, 8)
	interior, firstRow := plate.Grow(-1), plate.With(0, 0, 1)
	fmt.Println(interior.Lo(1), interior.Hi(1), interior.Count(), interior.Overlaps(firstRow))
	// Output: 1 7 24 false
}

func ExamplePoint() {
	source := grid.Point(4, 0, 7)
	fmt.Println(source, source.Count(), source.Grow(1).Count())
	// Output: [4,5)×[0,1)×[7,8) 1 27
}

// Endtoend is a set of small programs that use only the public API, most of which
// go wrong on purpose. Its tests run them under a real MPI launcher, and check
// what a user would see.
//
//	mpirun -n 3 endtoend SCENARIO [ARGUMENT]
package main

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/celerity-go/celerity/celerity"
)

// scenarios holds a main function for each name.
var scenarios = map[string]func(){}

func register(name string, program func(*celerity.Queue) error) {
	scenarios[name] = func() { celerity.Main(program) }
}

func main() {
	if len(os.Args) < 2 || scenarios[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "give one of the scenarios", slices.Sorted(maps.Keys(scenarios)))
		os.Exit(2)
	}
	scenarios[os.Args[1]]()
}

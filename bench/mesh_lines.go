package main

import "fmt"

// meshLines compare fem with C and ghost lists, and the sparse product with PETSc's.
func meshLines() (all []line) {
	petsc := library{header: "/usr/lib/petsc/include/petscconf.h", flags: "-I/usr/lib/petsc/include -L/usr/lib/petsc/lib -lpetsc_real", debian: "libpetsc-real-dev"}
	product := func(name string, ranks, size int, cflags, flags string) line {
		return line{name: fmt.Sprintf("%s/%d", name, ranks), ranks: ranks, targets: []target{speed(0.9)}, sides: []side{
			{label: "PETSc", program: program{path: "bench/baselines/petsc.c", flags: cflags, library: petsc}, args: fmt.Sprint(size, 100)},
			{label: "Celerity", program: program{path: "bench/sparse"}, args: fmt.Sprintf("-size %d -steps 100 %s", size, flags)},
		}}
	}
	for ranks := 1; ranks <= 2; ranks++ {
		all = append(all, line{name: fmt.Sprint("fem/", ranks), ranks: ranks, targets: []target{speed(0.8)}, sides: []side{
			{label: "C, rounding", program: program{path: "bench/baselines/fem.c", flags: strict}, args: "289 300"},
			{label: "Celerity", program: program{path: "examples/fem"}, args: "-json -rings 289 -steps 300 -tolerance 0"},
		}}, product("sparse/square", ranks, 1000, "", ""), product("sparse/cube", ranks, 64, "-DCUBE", "-cube"))
	}
	return all
}

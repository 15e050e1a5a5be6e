package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/celerity-go/celerity/internal/files/atomicfile"
	"github.com/celerity-go/celerity/internal/files/machinefile"
	"github.com/celerity-go/celerity/internal/run/simulator"
	"github.com/celerity-go/celerity/internal/tool/scaling"
	"github.com/celerity-go/celerity/internal/tool/study"
)

var pictured = []string{"wavesim -size 16384 -steps 100", "nbody -bodies 1048576 -steps 16", "rsim -patches 10000 -steps 30"}

// The first series has a rank for each GPU, and sends point to point as the C++ Celerity does.
var variants = []struct{ name, setting string }{
	{"point to point", ""},
	{"without lookahead", "CELERITY_LOOKAHEAD=none"},
	{"without overlap", "CELERITY_OVERLAP=off"},
	{"a rank for each node", "CELERITY_DEVICES=4"},
	{"with collectives", "CELERITY_COLLECTIVES=auto"},
}

// pictures simulates the examples on Leonardo, writes docs/simulator-*.png, and prints their times.
func pictures(ctx context.Context, dir string) error {
	m, err := machinefile.Load("leonardo")
	if err != nil {
		return err
	}
	for _, line := range pictured {
		if !wanted(line) {
			continue
		}
		p := &study.Plan{
			Request: simulator.Request{Machine: m}, Counts: []int{4, 8, 16, 32, 64, 128}, Command: commandOf(dir, line),
			Settings: []string{"CELERITY_COLLECTIVES=off"},
		}
		program := p.SeriesName(0)
		for _, v := range variants[1:] {
			if program != "wavesim" || !strings.Contains(v.setting, "COLLECTIVES") { // it has none
				p.Variants = append(p.Variants, []string{v.setting})
			}
		}
		if err := picture(ctx, p, filepath.Join(dir, program+"-study"), filepath.Join("docs", "simulator-"+program+".png")); err != nil {
			return err
		}
	}
	return nil
}

func picture(ctx context.Context, p *study.Plan, dir, path string) error {
	points, err := p.Run(ctx, dir, func(point study.Point) {
		fmt.Fprintf(os.Stderr, "%s on %d\n", p.SeriesName(point.Series), point.Devices)
	})
	if err != nil {
		return err
	}
	s := p.Study(points)
	fmt.Printf("\n| %s: simulated ms on |", p.SeriesName(0))
	for _, count := range p.Counts {
		fmt.Printf(" %d GPUs |", count)
	}
	fmt.Println("\n" + strings.Repeat("| --- ", 1+len(p.Counts)) + "|")
	for i := range s.Series {
		s.Series[i].Name = variants[i].name
		fmt.Printf("| %s |", variants[i].name)
		for _, r := range s.Rows(i) {
			fmt.Printf(" %.5g |", 1e3*r.Median)
		}
		fmt.Println()
	}
	if err := s.Write(dir); err != nil {
		return err
	}
	png, err := os.ReadFile(filepath.Join(dir, scaling.PictureFile))
	if err != nil {
		return err
	}
	return atomicfile.Write(path, png)
}

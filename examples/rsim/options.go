package main

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/celerity-go/celerity/examples/rsim/internal/geom"
	"github.com/celerity-go/celerity/examples/rsim/internal/room"
)

const (
	mostPatches  = 200_000
	shortestStep = 1e-9
)

type options struct {
	mesh             string
	scale            float64
	patches          int
	absorption, dt   float64
	dtGiven          bool // otherwise a small room gets a shorter one
	source, receiver point
	steps            int // 0 is as many as the fit needs
}

func defaults() options { return options{scale: 1, patches: 500, absorption: 0.2, dt: 0.001} }

func (o *options) define(f *flag.FlagSet) {
	f.StringVar(&o.mesh, "mesh", o.mesh, "the room, as an OBJ or STL `FILE` (default: an L-shaped hall)")
	f.Float64Var(&o.scale, "scale", o.scale, "`metres` in one unit of the mesh")
	f.IntVar(&o.patches, "patches", o.patches, "cut the walls into about `N` patches")
	f.Float64Var(&o.absorption, "absorption", o.absorption, "the `share` of the energy that a wall absorbs")
	f.Float64Var(&o.dt, "dt", o.dt, "the time step, in `seconds`; unless it is given, a small room halves it as often as it needs")
	f.Var(&o.source, "source", "the source, at `x,y,z` in metres (default: clear of the walls)")
	f.Var(&o.receiver, "receiver", "the receiver, at `x,y,z` in metres (default: clear of the walls and the source)")
	f.Lookup("steps").Usage = "run `N` steps (default: enough for the fit, by Sabine's estimate)"
}

func (o *options) check() error {
	switch {
	case !(o.scale >= 1e-9 && o.scale <= 1e9):
		return fmt.Errorf("-scale %v is not between 1e-9 and 1e9", o.scale)
	case o.patches < 1 || o.patches > mostPatches:
		return fmt.Errorf("-patches %d is not between 1 and %d", o.patches, mostPatches)
	case !(o.absorption >= 0 && o.absorption <= 1):
		return fmt.Errorf("-absorption %v is not between 0 and 1", o.absorption)
	case !(o.dt >= shortestStep && o.dt < 1):
		return fmt.Errorf("-dt %v is not between a nanosecond and a second: give it in seconds, such as 0.001", o.dt)
	case o.absorption == 0 && o.steps == 0:
		return errors.New("with -absorption 0 the sound never dies away: give -steps")
	}
	return nil
}

// A point is the value of a flag of the form x,y,z.
type point struct {
	at    geom.Vec
	given bool
}

func (p *point) String() string {
	if !p.given {
		return ""
	}
	return format(p.at)
}

func (p *point) Set(text string) error {
	var c []float64
	for word := range strings.SplitSeq(text, ",") {
		x, err := strconv.ParseFloat(strings.TrimSpace(word), 64)
		if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
			return fmt.Errorf("%q is not a number; write x,y,z", word)
		}
		c = append(c, x)
	}
	if len(c) != 3 {
		return errors.New("write three numbers, as x,y,z")
	}
	*p = point{geom.Vec{X: c[0], Y: c[1], Z: c[2]}, true}
	return nil
}

func (p *point) checkInside(walls *room.Walls, name string) error {
	if p.given && !walls.Encloses(p.at) {
		return fmt.Errorf("the %s at %s is outside the room, on a wall or within a solid", name, p)
	}
	return nil
}

// format writes a point as the flags take it, to the millimetre.
func format(p geom.Vec) string {
	short := func(x float64) float64 { return math.Round(x*1000)/1000 + 0 }
	return fmt.Sprintf("%.12g,%.12g,%.12g", short(p.X), short(p.Y), short(p.Z))
}

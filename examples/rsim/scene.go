package main

import (
	_ "embed"
	"errors"
	"fmt"
	"math"

	"github.com/celerity-go/celerity/examples/rsim/internal/geom"
	"github.com/celerity-go/celerity/examples/rsim/internal/mesh"
	"github.com/celerity-go/celerity/examples/rsim/internal/room"
)

//go:embed hall.obj
var hall []byte

// mostDefaultSteps keeps a mesh in the wrong unit from running for days.
const mostDefaultSteps = 100_000

// A scene is all that is worked out on the host before the simulation. Every
// process arrives at the same one, and its ranks share it.
type scene struct {
	room             *room.Room
	source, receiver geom.Vec
	meanFreePath     float64
	absorption, dt   float64
	steps            int
}

// stride returns how far sound travels in one step.
func (s *scene) stride() float64 { return speedOfSound * s.dt }

// isCoarse reports whether delays of whole steps would make the room ring for too long.
func (s *scene) isCoarse() bool { return s.meanFreePath < 4*s.stride() }

// newScene tells progress the share of its work that is done.
func newScene(o options, progress func(share float64)) (*scene, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	walls, err := loadWalls(o.mesh, o.scale, progress)
	if err != nil {
		return nil, err
	}
	s := &scene{absorption: o.absorption, dt: o.dt, steps: o.steps}
	air, err := s.place(walls, o.source, o.receiver)
	if err != nil {
		return nil, err
	}
	s.meanFreePath = air.MeanFreePath
	for !o.dtGiven && s.isCoarse() && s.dt > shortestStep {
		s.dt /= 2
	}
	if s.steps == 0 {
		// Time to cross the room, and to fall by 72 dB if Sabine is right.
		n := (1.2*sabine(s.meanFreePath, s.absorption) + walls.Diameter()/speedOfSound) / s.dt
		if n > mostDefaultSteps {
			return nil, fmt.Errorf("this room, %.4g m across, would ring for %.3g steps: check -scale, -absorption and -dt, or give -steps", walls.Diameter(), n)
		}
		s.steps = int(math.Ceil(n))
	}
	s.room, err = air.Cut(o.patches)
	return s, err
}

func loadWalls(path string, scale float64, progress func(share float64)) (*room.Walls, error) {
	triangles, err := mesh.Parse(hall, scale)
	if path != "" {
		triangles, err = mesh.Load(path, scale)
	}
	if err != nil {
		return nil, err
	}
	walls := room.NewWalls(triangles, progress)
	if d := walls.Diameter(); !(d >= 1e-3 && d <= 1e6) {
		return nil, fmt.Errorf("the mesh is %.3g m across: use -scale to turn its unit into metres", d)
	}
	return walls, nil
}

// place sets the source and the receiver, and returns the air that they share.
func (s *scene) place(walls *room.Walls, source, receiver point) (*room.Air, error) {
	if err := errors.Join(source.checkInside(walls, "source"), receiver.checkInside(walls, "receiver")); err != nil {
		return nil, fmt.Errorf("%w\nthe mesh reaches from %s to %s m", err, format(walls.Bounds().Lo), format(walls.Bounds().Hi))
	}
	s.source, s.receiver = source.at, receiver.at
	if !source.given {
		var found bool
		s.source, found = walls.Middle()
		if !found {
			return nil, errors.New("found no space that the mesh encloses: if it has one, put -source there")
		}
	}
	air := walls.Explore(s.source)
	if !receiver.given {
		s.receiver = air.Seat()
	}
	switch {
	case s.receiver.Sub(s.source).Len() < 1e-9:
		return nil, fmt.Errorf("the source and the receiver are both at %s", format(s.source))
	case !air.Reaches(s.receiver):
		return nil, fmt.Errorf("the receiver at %s is outside the room that holds the source at %s", format(s.receiver), format(s.source))
	}
	return air, nil
}

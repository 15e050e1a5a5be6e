package main

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/examples/internal/app"
	"github.com/celerity-go/celerity/netcdf"
	"github.com/celerity-go/celerity/picture"
	"github.com/celerity-go/celerity/vtk"
)

var embers = app.Palette(0x0b0418, 0x5c126e, 0xc23b4e, 0xf98e1c, 0xfcf5b0)

// A recorder writes the frames of a cube whose side and diffusivity are 1.
type recorder struct {
	*app.Frames
	dx float64
}

func newRecorder(r *app.Run, n int, rate float64) (recorder, error) {
	dx := 1 / float64(n-1)
	side := netcdf.Axis{Spacing: dx, Units: "1"}
	frames, err := r.OpenFrames(app.Timeline{Dt: rate * dx * dx, Layout: netcdf.Layout{
		Axes:      map[string]netcdf.Axis{"time": {Units: "1"}, "z": side, "y": side, "x": side},
		Variables: map[string]netcdf.Variable{"u": {Units: "1", Attributes: map[string]string{"long_name": "temperature"}}},
	}})
	return recorder{frames, dx}, err
}

// record writes a frame to each series, if one is due after so many steps.
func (r recorder) record(u buffer.Buffer3[float64], steps int) {
	if !r.Due(steps) {
		return
	}
	if r.VTK != nil {
		r.VTK.Write(r.Time(steps), vtk.Image{Fields: vtk.Fields{"u": u}, Spacing: [3]float64{r.dx, r.dx, r.dx}})
	}
	if r.NetCDF != nil {
		r.NetCDF.Write(r.Time(steps), netcdf.Fields{"u": u})
	}
	if r.GIF != nil {
		picture.Add(r.GIF, r.Time(steps), u, picture.Range(0, 1), embers)
	}
}

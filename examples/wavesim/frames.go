package main

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/examples/internal/app"
	"github.com/celerity-go/celerity/netcdf"
	"github.com/celerity-go/celerity/picture"
	"github.com/celerity-go/celerity/vtk"
)

// layout gives coordinates to the cells, which are 1 apart. The equation has no units.
var layout = netcdf.Layout{
	Axes:      map[string]netcdf.Axis{"time": {Units: "1"}, "y": {Units: "1"}, "x": {Units: "1"}},
	Variables: map[string]netcdf.Variable{"u": {Units: "1", Attributes: map[string]string{"long_name": "height"}}},
}

var water = app.Palette(0x02041a, 0x0a2463, 0x1268b3, 0x27b5cf, 0xb5f0dc, 0xfff3b0)

// record writes a frame to each series, if one is due after so many steps.
func record(f *app.Frames, u buffer.Buffer2[float32], steps int) {
	if !f.Due(steps) {
		return
	}
	if f.VTK != nil {
		f.VTK.Write(f.Time(steps), vtk.Image{Fields: vtk.Fields{"u": u}})
	}
	if f.NetCDF != nil {
		f.NetCDF.Write(f.Time(steps), netcdf.Fields{"u": u})
	}
	if f.GIF != nil {
		picture.Add(f.GIF, f.Time(steps), u, water)
	}
}

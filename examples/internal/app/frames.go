package app

import (
	"cmp"
	"errors"
	"fmt"
	"image/color"
	"slices"

	"github.com/celerity-go/celerity/netcdf"
	"github.com/celerity-go/celerity/output"
	"github.com/celerity-go/celerity/picture"
	"github.com/celerity-go/celerity/vtk"
)

// defaultFrames is about how many frames a run has without -every.
const defaultFrames = 100

// frameFlags holds the values of the flags that [App.FrameFlags] defines.
type frameFlags struct {
	vtk, netcdf, gif string
	every            int
}

// FrameFlags defines -every, and a flag for each of the given formats: "vtk", "netcdf"
// and "gif". The first two bring -replace with them.
func (a *App) FrameFlags(formats ...string) {
	f := &a.frames
	a.Flags.IntVar(&f.every, "every", 0, "write a frame every `K` steps, and after the last (default: about 100 frames in all)")
	if slices.Contains(formats, "vtk") {
		a.Flags.StringVar(&f.vtk, "vtk", "", "write frames for ParaView into `DIR`")
	}
	if slices.Contains(formats, "netcdf") {
		a.OutputVar(&f.netcdf, "netcdf", "write frames for xarray to `FILE`")
	}
	if slices.Contains(formats, "gif") {
		a.OutputVar(&f.gif, "gif", "write an animation to `FILE`")
	}
	if slices.Contains(formats, "vtk") || slices.Contains(formats, "netcdf") {
		a.replaceFlag()
	}
}

func (f frameFlags) check() error {
	switch {
	case f.every < 0:
		return fmt.Errorf("-every %d is negative", f.every)
	case f.every > 0 && f.vtk+f.netcdf+f.gif == "":
		return errors.New("-every needs a place for the frames (-h lists the flags)")
	}
	return nil
}

// A Timeline says where a run starts, and what its frames mean.
type Timeline struct {
	// First is the number of steps that the run's checkpoint has behind it, or 0 without one.
	First int
	// Dt is the time that a step takes.
	Dt float64
	// Layout describes the file of -netcdf.
	Layout netcdf.Layout
}

// Frames holds the series that the flags ask for. The others are nil.
type Frames struct {
	VTK    *vtk.Series
	NetCDF *netcdf.File
	GIF    *picture.GIF

	dt          float64
	every, last int
}

// OpenFrames opens the series that the flags ask for. Every rank calls it, before the loop.
func (r *Run) OpenFrames(t Timeline) (*Frames, error) {
	a := r.app
	f := &Frames{dt: t.Dt, every: cmp.Or(a.frames.every, (max(a.Steps, 1)-1)/defaultFrames+1), last: a.Steps}
	start := []output.Option{output.Resume(f.Time(t.First))}
	if a.Replace {
		start = append(start, output.Replace())
	}
	var err error
	if path := a.frames.vtk; path != "" {
		if f.VTK, err = vtk.Open(r.q, path, start...); err != nil {
			return nil, a.explain("vtk", path, err)
		}
	}
	if path := a.frames.netcdf; path != "" {
		if f.NetCDF, err = netcdf.Open(r.q, path, t.Layout, start...); err != nil {
			return nil, a.explain("netcdf", path, err)
		}
	}
	// An animation is no record of a run, so it is replaced like the file of -out,
	// unless a resumed run can go on with it.
	if path := a.frames.gif; path != "" {
		if f.GIF, err = picture.OpenGIF(r.q, path, start...); err != nil {
			f.GIF, err = picture.OpenGIF(r.q, path, output.Replace())
		}
		if err != nil {
			return nil, a.explain("gif", path, err)
		}
	}
	return f, nil
}

// explain words an error of a series in terms of flags.
func (a *App) explain(flag, path string, err error) error {
	if !errors.Is(err, output.ErrUsed) {
		return fmt.Errorf("-%s: %w", flag, err)
	}
	advice := "add -replace to remove it"
	if a.Flags.Lookup("resume") != nil && !a.Given("resume") {
		advice = "add -resume to go on from its checkpoint, or -replace to remove it"
	}
	return fmt.Errorf("-%s %s: %w: choose another place, or %s", flag, path, output.ErrUsed, advice)
}

// Due reports whether a frame belongs after so many steps. One does at the start, and
// after the last step.
func (f *Frames) Due(steps int) bool { return steps%f.every == 0 || steps == f.last }

// Time returns the time of the frame after so many steps.
func (f *Frames) Time(steps int) float64 { return float64(steps) * f.dt }

// Palette returns the option for a picture that blends through colours of the form 0xRRGGBB.
func Palette(stops ...uint32) picture.Option {
	colours := make([]color.Color, len(stops))
	for i, rgb := range stops {
		colours[i] = color.RGBA{R: uint8(rgb >> 16), G: uint8(rgb >> 8), B: uint8(rgb), A: 0xff}
	}
	return picture.Palette(colours...)
}

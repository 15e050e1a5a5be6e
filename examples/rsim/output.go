package main

import (
	"bufio"
	"fmt"
	"image/color"
	"io"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

// A decay is what the receiver hears.
type decay struct {
	dt               float64
	response, levels []float64
	fit              *line // nil if there is none
}

func (d decay) writeCSV(w io.Writer) error {
	b := bufio.NewWriter(w)
	fmt.Fprintln(b, "time,energy,decay_db")
	for t, e := range d.response {
		fmt.Fprintf(b, "%.10g,%v,%.4f\n", float64(t)*d.dt, e, d.levels[t])
	}
	return b.Flush()
}

const plotFloor = -80 // dB

func (d decay) writePlot(w io.Writer) error {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = "Decay at the receiver", "time (s)", "level (dB)"
	p.Legend.Top, p.Legend.Padding, p.Legend.XOffs, p.Legend.YOffs = true, 4, -8, -16
	var ticks plot.ConstantTicks
	for level := 0.0; level >= plotFloor; level -= 10 {
		ticks = append(ticks, plot.Tick{Value: level, Label: fmt.Sprint(level)})
	}
	p.Y.Tick.Marker = ticks
	p.Add(plotter.NewGrid())
	curve := func(name string, style color.RGBA, width vg.Length, level func(t int) float64) *plotter.Line {
		l := &plotter.Line{XYs: make(plotter.XYs, len(d.response))}
		l.Color, l.Width = style, width
		for t := range l.XYs {
			l.XYs[t] = plotter.XY{X: float64(t) * d.dt, Y: max(level(t), 2*plotFloor)}
		}
		p.Add(l)
		p.Legend.Add(name, l)
		return l
	}
	total := max(sum(d.response), math.SmallestNonzeroFloat64)
	curve("energy in each step", color.RGBA{150, 150, 150, 255}, 0.8, func(t int) float64 { return 10 * math.Log10(d.response[t]/total) })
	curve("energy still to come", color.RGBA{0, 90, 180, 255}, 2, func(t int) float64 { return d.levels[t] })
	if d.fit != nil {
		name := fmt.Sprintf("fit from %d to %d dB: RT60 = %.3f s", fitFrom, fitTo, d.fit.rt60())
		curve(name, color.RGBA{230, 120, 0, 255}, 1.2, func(t int) float64 { return d.fit.at(float64(t) * d.dt) }).Dashes = []vg.Length{5, 4}
	}
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = 0, float64(len(d.response))*d.dt, plotFloor, 3
	picture := vgimg.NewWith(vgimg.UseWH(20*vg.Centimeter, 12*vg.Centimeter), vgimg.UseDPI(130))
	p.Draw(draw.Crop(draw.New(picture), 8, -12, 8, -8))
	_, err := vgimg.PngCanvas{Canvas: picture}.WriteTo(w)
	return err
}

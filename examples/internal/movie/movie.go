// Package movie turns the frames of an example into an animated GIF.
package movie

import (
	"image"
	"image/color"
	"image/gif"
	"io"
)

const (
	maxFrames  = 100
	frameDelay = 5 // hundredths of a second
)

// Every returns how many of a run's steps lie between two frames.
func Every(steps int) int { return max((steps-1)/maxFrames+1, 1) }

// Ramp returns 256 colours that blend evenly through two or more 0xRRGGBB stops.
func Ramp(stops ...uint32) color.Palette {
	palette := make(color.Palette, 256)
	for i := range palette {
		at := i * (len(stops) - 1) // in 255ths of the distance between stops
		below := min(at/255, len(stops)-2)
		weight := uint32(at - 255*below)
		blend := func(shift int) uint8 {
			return uint8(((stops[below]>>shift&0xff)*(255-weight) + (stops[below+1]>>shift&0xff)*weight) / 255)
		}
		palette[i] = color.RGBA{R: blend(16), G: blend(8), B: blend(0), A: 0xff}
	}
	return palette
}

// Shade returns the colour of a [Ramp] for a level from 0 to 1.
func Shade(level float32) uint8 {
	if level > 0 { // NaN is not
		return uint8(min(level, 1)*255 + 0.5)
	}
	return 0
}

// Encode writes frames as a GIF that loops.
func Encode(w io.Writer, frames []*image.Paletted) error {
	delays := make([]int, len(frames))
	for i := range delays {
		delays[i] = frameDelay
	}
	return gif.EncodeAll(w, &gif.GIF{Image: frames, Delay: delays})
}

package main

import (
	"math"
	"slices"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/examples/internal/app"
	"github.com/celerity-go/celerity/picture"
	"github.com/celerity-go/celerity/rangemapper"
)

const (
	pictureSide = 512 // pixels
	fewBodies   = 100 // up to this many are drawn as planets, more as stars
)

var starlight = app.Palette(0x02020c, 0x2a1a6e, 0x8b3a9c, 0xf2795a, 0xffd27f, 0xffffff)

// A film draws the bodies on rank 0 while the run goes on, looking down the z
// axis. Light fades from frame to frame, which leaves trails.
type film struct {
	*app.Frames
	centre     vector[float64]
	zoom       float64 // pixels for a unit of length
	radius     float64 // of a body, in pixels
	brightness float64 // of a body's middle
	fade       float64
	light      []float64
	exposure   buffer.Buffer2[float32] // the light, from 0 to 1
}

// newFilm returns nil if no animation is asked for.
func newFilm(q *celerity.Queue, r *app.Run, bodies []body, dt float64) (*film, error) {
	frames, err := r.OpenFrames(app.Timeline{Dt: math.Abs(dt)}) // a film runs forwards, even if the bodies do not
	if err != nil || frames.GIF == nil {
		return nil, err
	}
	f := &film{Frames: frames, light: make([]float64, pictureSide*pictureSide)}
	f.exposure = buffer.New2[float32](q, pictureSide, pictureSide).Named("exposure")
	f.centre, _ = centreOfMass(bodies)
	distances := make([]float64, len(bodies))
	for i, b := range bodies {
		distances[i] = math.Hypot(b.pos.X-f.centre.X, b.pos.Y-f.centre.Y)
	}
	slices.Sort(distances)
	reach := distances[len(bodies)*8/10]
	f.radius, f.brightness, f.fade = 1.6, min(1, 40/math.Sqrt(float64(len(bodies)))), 0.6
	if len(bodies) <= fewBodies {
		reach = distances[len(bodies)-1]
		f.radius, f.brightness, f.fade = 3.5, 3, 0.93
	}
	if reach == 0 {
		reach = 1
	}
	f.zoom = pictureSide / (2.3 * reach)
	return f, nil
}

// record adds a frame to f, if there is a film and a frame is due after done steps.
func record[T float](q *celerity.Queue, f *film, pos buffer.Buffer1[point[T]], done int) {
	if f != nil && f.Due(done) {
		celerity.HostOnce(q, expose[T]{Pos: pos.Read(rangemapper.All()), Exposure: f.exposure.Overwrite(rangemapper.All()), Film: f})
		picture.Add(f.GIF, f.Time(done), f.exposure, picture.Range(0, 1), starlight)
	}
}

type expose[T float] struct {
	Pos      buffer.Read1[point[T]]
	Exposure buffer.Write2[float32]
	Film     *film
}

func (t *expose[T]) Run(*celerity.Host) error {
	f := t.Film
	for _, p := range t.Pos.Row(0, t.Pos.Len(0)) {
		f.shine(pictureSide/2+(float64(p.X)-f.centre.X)*f.zoom, pictureSide/2+(float64(p.Y)-f.centre.Y)*f.zoom)
	}
	for i, light := range f.light {
		t.Exposure.Set(i/pictureSide, i%pictureSide, float32(light/(light+0.7)))
		f.light[i] *= f.fade
	}
	return nil
}

// shine adds a soft spot of light at a place in the picture.
func (f *film) shine(x, y float64) {
	if !(x > -f.radius && x < pictureSide+f.radius && y > -f.radius && y < pictureSide+f.radius) {
		return
	}
	for py := max(int(y-f.radius), 0); py <= min(int(y+f.radius), pictureSide-1); py++ {
		for px := max(int(x-f.radius), 0); px <= min(int(x+f.radius), pictureSide-1); px++ {
			glow := max(1-square(float64(px)-x, float64(py)-y, 0)/(f.radius*f.radius), 0)
			f.light[py*pictureSide+px] += f.brightness * glow * glow
		}
	}
}

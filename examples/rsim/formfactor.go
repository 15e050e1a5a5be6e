package main

//go:generate go tool celerity gen

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/examples/rsim/internal/geom"
	"github.com/celerity-go/celerity/examples/rsim/internal/room"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/kernel"
	"github.com/celerity-go/celerity/rangemapper"
)

// A link carries a share of some energy to another place, a whole number of steps later.
type link struct{ Factor, Delay float32 }

// steps rounds a distance to a delay, given how far sound travels in one step.
func steps(distance, stride float64) float32 {
	return float32(max(1, kernel.Floor(distance/stride+0.5)))
}

// linkPatches returns the form factor and delay of every pair of patches, and
// the share of reflected sound that meets no wall. Each device holds only its
// own rows.
func linkPatches(q *celerity.Queue, r *room.Room, stride float64) (buffer.Buffer2[link], *celerity.Future[float64]) {
	n, all := len(r.Patches), rangemapper.All()
	links := buffer.Zeros2[link](q, n, n).Named("links")
	leak := buffer.NewScalar[float64](q).Named("leak")
	sites := buffer.From1(q, r.Sites).Named("sites")
	defer sites.Free()
	celerity.For1(q, grid.Size(n), formFactors{
		Walls: walls{
			Triangles: buffer.From1(q, r.Triangles).Read(all),
			Nodes:     buffer.From1(q, r.Nodes).Read(all),
			Cuts:      buffer.From1(q, r.Cuts).Read(all),
			Roots:     buffer.From1(q, r.Roots[:]).Read(all),
		},
		Sites:   sites.Read(all),
		Patches: buffer.From1(q, r.Patches).Read(rangemapper.OneToOne()),
		Links:   links.ReadWrite(ownRow),
		Leak:    leak.Reduce(),
		Rays:    max(8*n, 1<<19/n),
		Stride:  stride,
		Area:    r.Area(),
	})
	return links, celerity.FenceValue(q, leak)
}

var ownRow = rangemapper.Axes(rangemapper.Along(0), rangemapper.Whole())

// formFactors fills row i of the links. F[i][j] is the share of patch i's
// diffuse rays that meet patch j before anything else. Every ray counts once,
// so in a closed room a row adds up to 1, whatever hides what.
//
//celerity:kernel
type formFactors struct {
	Walls        walls
	Sites        buffer.Read1[geom.Site]
	Patches      buffer.Read1[room.Patch]
	Links        buffer.ReadWrite2[link]
	Leak         buffer.Sum[float64]
	Rays         int
	Stride, Area float64
}

func (k *formFactors) Run(i int) {
	patch, rays, escaped := k.Patches.At(i), float64(k.Rays), 0.0
	for n := range k.Rays {
		turn := i*k.Rays + n // no two patches cast the same pattern
		site := k.Sites.At(int(patch.First) + int(geom.Spread(turn, geom.PlasticA)*float64(patch.Count)))
		j, distance := k.Walls.hit(site.Diffuse((float64(n)+0.5)/rays, geom.Spread(turn, geom.PlasticB)))
		if j < 0 {
			escaped++
			continue
		}
		sum := k.Links.At(i, j) // for now, the number of rays and their total length
		k.Links.Set(i, j, link{sum.Factor + 1, sum.Delay + float32(distance)})
	}
	for j := range k.Links.Len(1) {
		sum := k.Links.At(i, j)
		k.Links.Set(i, j, link{sum.Factor / float32(rays), steps(float64(sum.Delay/max(sum.Factor, 1)), k.Stride)})
	}
	k.Leak.Add(escaped / rays * patch.Area / k.Area)
}

package room

import (
	"errors"
	"math"

	"github.com/celerity-go/celerity/examples/rsim/internal/geom"
)

// A Room is walls whose sides towards the air are cut into patches.
//
// A patch is a cell of a tree of cuts, not a set of triangles, so a coarse mesh
// and a fine one give the same number. There is a tree for each of the six ways
// that a wall can face, which keeps patches from folding around corners.
type Room struct {
	*Walls
	Sites   []geom.Site // spread evenly over the surface, and sorted by patch
	Patches []Patch
	Cuts    []geom.Cut
	Roots   [6]int32 // of the trees in Cuts, by geom.Vec.Facing
}

// A Patch is a part of the surface, and holds Sites[First : First+Count].
type Patch struct {
	First, Count int32
	Area         float64
}

const (
	sitesPerPatch = 64
	leastSites    = 1 << 15
)

// Cut divides the surface that touches the air into about n patches.
func (a *Air) Cut(n int) (*Room, error) {
	wanted, area := max(leastSites, n*sitesPerPatch), 0.0
	for _, t := range a.Triangles {
		area += t.Area()
	}
	areaPerSite := area / float64(wanted)
	sites := a.sites(areaPerSite, area)
	if len(sites) < wanted/2 { // most of the mesh is out of earshot
		areaPerSite *= max(float64(len(sites))/float64(wanted), 1.0/64)
		sites = a.sites(areaPerSite, area)
	}
	if len(sites) == 0 {
		return nil, errors.New("the source is shut in a space that is tiny beside the rest of the mesh")
	}
	r := &Room{Walls: a.Walls}
	var groups [6][]geom.Site
	for _, s := range sites {
		groups[s.Normal.Facing()] = append(groups[s.Normal.Facing()], s)
	}
	for facing, group := range groups {
		// A facing without sites has next to no area, and keeps root 0.
		if len(group) > 0 {
			r.Roots[facing] = int32(len(r.Cuts))
			r.addCut(group, max(1, share(n, len(group), len(sites))), areaPerSite)
		}
	}
	return r, nil
}

// sites spreads points over both sides of all triangles, and keeps those that touch the air.
func (a *Air) sites(areaPerSite, total float64) []geom.Site {
	var sites []geom.Site
	k, before := 0, 0.0
	for i, t := range a.Triangles {
		area, normal := t.Area(), t.Normal()
		for ; (float64(k)+0.5)*areaPerSite < before+area; k++ {
			a.report(cutting, float64(k)*areaPerSite/total)
			u, v := math.Sqrt(((float64(k)+0.5)*areaPerSite-before)/area), geom.Spread(k+1, geom.Golden)
			p := t.A.Add(t.U.Scale(u * (1 - v))).Add(t.V.Scale(u * v))
			for _, n := range [2]geom.Vec{normal, normal.Scale(-1)} {
				if s := (geom.Site{At: p.Add(n.Scale(a.gap)), Normal: n}); a.seenBy(1, s) && a.topmost(s) == i {
					sites = append(sites, s)
				}
			}
		}
		before += area
	}
	return sites
}

// topmost returns the triangle under a site. Where several lie in one plane it
// picks the first, so that the surface there counts once.
func (w *Walls) topmost(s geom.Site) int {
	r := geom.NewRay(s.At, s.Normal.Scale(-1))
	for at := 0; at < len(w.Nodes); at++ {
		node := &w.Nodes[at]
		if !node.Box.Meets(r, 2*w.gap) {
			at = int(node.Skip) - 1
			continue
		}
		for i := int(node.First); i < int(node.End); i++ {
			if w.Triangles[i].Distance(r) < 2*w.gap {
				return i
			}
		}
	}
	return -1
}

// addCut adds the tree that divides sites into n patches, across their longest extent first.
func (r *Room) addCut(sites []geom.Site, n int, areaPerSite float64) {
	box := noBox
	for _, s := range sites {
		box = include(box, s.At)
	}
	axis := diagonal(box).MainAxis()
	cut := geom.Cut{Axis: int32(axis), At: box.Lo.On(axis) + diagonal(box).On(axis)*float64(n/2)/float64(n), Patch: -1}
	below := 0
	for i, s := range sites {
		if s.At.On(axis) < cut.At {
			sites[i], sites[below] = sites[below], s
			below++
		}
	}
	if n == 1 || below == 0 || below == len(sites) {
		r.Cuts = append(r.Cuts, geom.Cut{Patch: int32(len(r.Patches))})
		r.Patches = append(r.Patches, Patch{int32(len(r.Sites)), int32(len(sites)), float64(len(sites)) * areaPerSite})
		r.Sites = append(r.Sites, sites...)
		return
	}
	at, nBelow := len(r.Cuts), min(max(share(n, below, len(sites)), 1), n-1)
	r.Cuts = append(r.Cuts, cut)
	r.addCut(sites[:below], nBelow, areaPerSite)
	r.Cuts[at].Above = int32(len(r.Cuts))
	r.addCut(sites[below:], n-nBelow, areaPerSite)
}

// share returns n·part/whole, rounded.
func share(n, part, whole int) int {
	return int(math.Round(float64(n) * float64(part) / float64(whole)))
}

// Area returns the area of all patches.
func (r *Room) Area() float64 {
	area := 0.0
	for _, p := range r.Patches {
		area += p.Area
	}
	return area
}

// A Sight is how a patch looks from a point.
type Sight struct {
	Share    float64 // of all directions
	Distance float64 // the mean over those directions
}

// View returns how each patch looks from a point.
func (r *Room) View(from geom.Vec) []Sight {
	sights, rays := make([]Sight, len(r.Patches)), 2*len(r.Sites)
	for k := range rays {
		ray := geom.NewRay(from, geom.OnSphere(k, rays))
		hit, distance := r.trace(ray, geom.Far)
		if hit < 0 {
			continue
		}
		at := int(r.Roots[r.Triangles[hit].NormalAgainst(ray.Dir).Facing()])
		for r.Cuts[at].Patch < 0 {
			at = r.Cuts[at].Next(at, ray.At(distance))
		}
		sights[r.Cuts[at].Patch].Share++
		sights[r.Cuts[at].Patch].Distance += distance
	}
	for i, s := range sights {
		sights[i] = Sight{s.Share / float64(rays), s.Distance / max(s.Share, 1)}
	}
	return sights
}

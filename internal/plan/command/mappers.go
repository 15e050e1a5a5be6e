package command

import (
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/split"
)

// maxRemembered bounds the boxes that a mapperCache holds, to about 15 MB.
const maxRemembered = 1 << 18

// A mapperCache remembers the regions that users' own mappers have returned. Those have
// no inverse, so one task asks for the region of every chunk of the job, several times over.
// A mapper is a plain value and its Map is pure, so the cache changes no plan.
type mapperCache struct {
	mappers map[mapping.Mapper]*cachedMapper
	boxes   int // the size of all that, in boxes
}

type cachedMapper struct {
	cache   *mapperCache
	of      mapping.Mapper
	regions map[[2]grid.Box]grid.Region // by chunk and buffer
}

// wrap returns a distribution with the regions of d. It is only for finding those: it
// neither equals d nor has a hash.
func (c *mapperCache) wrap(d split.Distribution) split.Distribution {
	switch d.Mapper.(type) {
	case mapping.Affine, mapping.PerDevice, mapping.Routed:
		return d
	}
	m := c.mappers[d.Mapper]
	if m == nil {
		c.makeRoom(16) // for the table of its regions
		m = &cachedMapper{c, d.Mapper, map[[2]grid.Box]grid.Region{}}
		c.mappers[d.Mapper] = m
	}
	return split.Distribution{Split: d.Split, Mapper: m}
}

// makeRoom counts some more boxes, and forgets all the others if they are too many.
func (c *mapperCache) makeRoom(boxes int) {
	if c.mappers == nil || c.boxes > maxRemembered {
		for _, m := range c.mappers {
			clear(m.regions)
		}
		*c = mapperCache{mappers: map[mapping.Mapper]*cachedMapper{}}
	}
	c.boxes += boxes
}

// Map implements mapping.Mapper.
func (m *cachedMapper) Map(chunk, buffer grid.Box) grid.Region {
	key := [2]grid.Box{chunk, buffer}
	r, known := m.regions[key]
	if !known {
		r = split.Distribution{Mapper: m.of}.Of(chunk, buffer)
		boxes := 4 // for the entry itself
		for range r.Boxes() {
			boxes++
		}
		m.cache.makeRoom(boxes)
		m.regions[key] = r
	}
	return r
}

package subset

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/kernel"
)

type particle struct {
	At   [3]int32
	Live bool
}

// A cell is too large to take apart into scalars.
type cell struct {
	N         uint8
	Particles [17]particle
}

func (c cell) at(i int) particle { return c.Particles[i] }

func (c *cell) count() int { return int(c.N & 15) }

func (c cell) used() int { return c.count() }

// Rebin gathers some of the particles of neighbouring cells.
//
//celerity:kernel
type Rebin struct {
	In  buffer.Read1[cell]
	Out buffer.Write1[cell]
}

func (k *Rebin) Run(i int) {
	c := cell{N: 1}
	for d := -1; d <= 1; d += 2 {
		other := k.In.Wrapped(i + d)
		for j, p := range other.Particles[other.N>>5 : 7+other.N&1] {
			if p.Live {
				p.At[0] += other.at(int(other.N >> 4)).At[j&1]
				c.Particles[c.N] = p
				c.N++
			}
		}
	}
	k.Out.Set(i, c)
}

// Copies changes what a large value came from, and then reads the value.
//
//celerity:kernel
type Copies struct {
	In    buffer.Read1[cell]
	Alias buffer.Write1[cell]
	Small buffer.ReadWrite1[[4]int16]
	Out   buffer.Write1[int32]
}

func (k *Copies) Run(i int) {
	old, small := k.In.At(i), k.Small.At(i)
	c, sum := old, int32(0)
	for j := range old.used() {
		sum = 3*sum + old.Particles[j].At[1] + int32(small[j&3])
		before := c
		c.Particles[j+1].At[2] = sum
		sum += before.Particles[j+1].At[2]
		k.Alias.Set(i, c)
		k.Small.Set(i, [4]int16{int16(sum)})
	}
	for j, p := range c.Particles[:c.count()] { // sees the changes
		c.Particles[j+1].At[0] += p.At[0]
		sum += p.At[0]
	}
	k.Out.Set(i, sum)
}

// Crowd has a group for each cell, and an item for each particle.
//
//celerity:kernel
type Crowd struct {
	In    buffer.Read1[cell]
	Kinds buffer.Read1[[4]int16]
	Out   buffer.Write1[cell]
}

func (k *Crowd) Run(i int) {
	own, kinds := k.In.At(i), k.Kinds.At(i)
	c := cell{N: own.N}
	for x := range kernel.Items1(len(c.Particles)) {
		p, other := own.Particles[x], k.In.Clamped(i+1)
		for j := range int(other.N & 3) {
			p.At[1] += other.Particles[j].At[0] * int32(kinds[x&3])
		}
		c.Particles[x] = p
	}
	k.Out.Set(i, c)
}

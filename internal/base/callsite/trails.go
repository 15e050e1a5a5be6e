package callsite

import "sync/atomic"

// trails is a hash table of the trails that a Finder knows, and of their beginnings. It is
// read without a lock. A map would take several times as long, for each frame of each submit.
type trails struct {
	slots []slot // a power of two, and never more than half full
	used  int
}

// A slot is filled in once. Its site is 0 if the trail goes on.
type slot struct {
	key  atomic.Uint64 // 0 while the slot is free; it is set last
	site Site
}

const (
	fewestSlots = 1 << 8
	// Helpers that recurse can make any number of trails. A table that would
	// outgrow mostSlots starts afresh.
	mostSlots = 1 << 18
)

// extend returns the key of a trail with one more return address. It is never 0.
func extend(key uint64, resume uintptr) uint64 {
	return (key^key>>29^uint64(resume))*0x9e3779b97f4a7c15 | 1
}

// slotOf returns the slot that has a key, or else the free one where it belongs.
func (t *trails) slotOf(key uint64) (s *slot, found bool) {
	for i := key >> 40; ; i++ {
		s = &t.slots[i&uint64(len(t.slots)-1)]
		if held := s.key.Load(); held == key || held == 0 {
			return s, held == key
		}
	}
}

// find returns the site of the trail that starts at r, or 0. It follows only frame
// pointers that a known trail has followed, so it never strays into frames of C.
func (t *trails) find(r *record) Site {
	for key := uint64(0); t != nil && r != nil; r = r.caller {
		key = extend(key, r.resume)
		s, found := t.slotOf(key)
		if !found {
			break
		}
		if s.site != 0 {
			return s.site
		}
	}
	return 0
}

// with adds the trail of the given length that starts at r, and returns the table that has it.
func (t *trails) with(r *record, length int, site Site) *trails {
	t = t.withRoomFor(length)
	key := uint64(0)
	for range length - 1 {
		key, r = extend(key, r.resume), r.caller
		t.put(key, 0)
	}
	t.put(extend(key, r.resume), site)
	return t
}

func (t *trails) put(key uint64, site Site) {
	if s, found := t.slotOf(key); !found {
		s.site = site
		s.key.Store(key)
		t.used++
	}
}

func (t *trails) withRoomFor(more int) *trails {
	if t == nil || 2*(t.used+more) > mostSlots {
		t = new(trails)
	}
	size := max(len(t.slots), fewestSlots)
	for size < 2*(t.used+more) {
		size *= 2
	}
	if size == len(t.slots) {
		return t
	}
	grown := &trails{slots: make([]slot, size)}
	for i := range t.slots {
		if key := t.slots[i].key.Load(); key != 0 {
			grown.put(key, t.slots[i].site)
		}
	}
	return grown
}

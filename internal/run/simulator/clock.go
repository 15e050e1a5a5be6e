package simulator

// A timer is the next thing that one processor, port or delay will do. Each has
// one timer, however much work it holds, which keeps the clock's heap small.
type timer struct {
	slot int // in the heap, plus one; 0 if it is not set
	fire func()
}

// A clock fires timers in the order of their times.
type clock struct {
	now  float64
	heap []alarm
}

type alarm struct {
	at float64
	*timer
}

func (c *clock) set(t *timer, at float64) {
	if t.slot == 0 {
		c.heap = append(c.heap, alarm{})
		t.slot = len(c.heap)
	}
	c.place(t.slot-1, alarm{max(at, c.now), t})
}

// place puts an alarm into the heap, which has a hole at i.
func (c *clock) place(i int, a alarm) {
	h := c.heap
	move := func(from int) {
		h[i] = h[from]
		h[i].slot, i = i+1, from
	}
	for i > 0 && h[(i-1)/2].at > a.at {
		move((i - 1) / 2)
	}
	for child := 2*i + 1; child < len(h); child = 2*i + 1 {
		if child+1 < len(h) && h[child+1].at < h[child].at {
			child++
		}
		if h[child].at >= a.at {
			break
		}
		move(child)
	}
	h[i], a.slot = a, i+1
}

// tick fires the next timer, and reports whether there was one.
func (c *clock) tick() bool {
	if len(c.heap) == 0 {
		return false
	}
	first, last := c.heap[0], c.heap[len(c.heap)-1]
	c.heap = c.heap[:len(c.heap)-1]
	if len(c.heap) > 0 {
		c.place(0, last)
	}
	c.now, first.slot = first.at, 0
	first.fire()
	return true
}

// A fifo is a queue whose memory follows its length.
type fifo[T any] struct {
	items []T
	head  int
}

func (q *fifo[T]) len() int    { return len(q.items) - q.head }
func (q *fifo[T]) push(v T)    { q.items = append(q.items, v) }
func (q *fifo[T]) at(i int) *T { return &q.items[q.head+i] }

func (q *fifo[T]) pop() T {
	v := q.items[q.head]
	q.head++
	if 2*q.head >= len(q.items) {
		kept := copy(q.items, q.items[q.head:])
		clear(q.items[kept:])
		q.items, q.head = q.items[:kept], 0
	}
	return v
}

// A pool numbers records, from 1, and reuses them. Records hold no pointers, so
// that millions of them cost the garbage collector nothing, and never move.
type pool[T any] struct {
	pages []*[pageSize]T
	used  int32
	spare []int32
}

const pageSize = 1 << 10

func (p *pool[T]) at(i int32) *T { return &p.pages[i/pageSize][i%pageSize] }
func (p *pool[T]) free(i int32)  { p.spare = append(p.spare, i) }

func (p *pool[T]) add(v T) (i int32) {
	if last := len(p.spare) - 1; last >= 0 {
		i, p.spare = p.spare[last], p.spare[:last]
	} else {
		p.used++
		i = p.used
		if int(i/pageSize) == len(p.pages) {
			p.pages = append(p.pages, new([pageSize]T))
		}
	}
	*p.at(i) = v
	return i
}

package hostmem

import (
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

// A Limit is memory that several processes may have to share.
type Limit struct {
	Group string // a control group; empty for the machine itself
	Bytes int
}

// A Tally holds how many bytes each rank has taken. The ranks of a node share one.
type Tally struct{ taken []atomic.Int64 }

// NewTally returns a tally for ranks that share this process.
func NewTally(ranks int) *Tally { return &Tally{make([]atomic.Int64, ranks)} }

// SharedTally returns a tally that lies in a file.
func SharedTally(file *FileName, ranks int) (*Tally, error) {
	memory, err := file.Map(0, ranks*8)
	if err != nil {
		return nil, err
	}
	t := &Tally{unsafe.Slice((*atomic.Int64)(unsafe.Pointer(&memory[0])), ranks)}
	runtime.AddCleanup(t, Unmap, memory) // a fence's result may outlive the run
	return t, nil
}

func (t *Tally) add(rank, bytes int) {
	t.taken[rank].Add(int64(bytes))
	runtime.KeepAlive(t)
}

func (t *Tally) sum(ranks []int) (bytes int) {
	for _, rank := range ranks {
		bytes += int(t.taken[rank].Load())
	}
	runtime.KeepAlive(t)
	return bytes
}

// An Account refuses a rank the memory that the system would grant, and later
// kill a process for using. A nil one refuses nothing. Any goroutine may use it.
type Account struct {
	tally *Tally
	rank  int
	pools []pool
}

// A pool is a limit and the ranks that it covers.
type pool struct {
	Limit
	ranks []int
}

// Account returns that of a rank. limits holds those of each rank of its node.
func (t *Tally) Account(rank int, limits map[int][]Limit) *Account {
	a := &Account{tally: t, rank: rank}
	for _, l := range limits[rank] {
		p := pool{Limit: l}
		for other, theirs := range limits {
			if slices.Contains(theirs, l) {
				p.ranks = append(p.ranks, other)
			}
		}
		a.pools = append(a.pools, p)
	}
	return a
}

// Share returns how much the rank can have if all take the same.
func (a *Account) Share() int {
	share := math.MaxInt
	for _, p := range a.pools {
		share = min(share, p.Bytes/len(p.ranks))
	}
	return share
}

// Take counts some bytes, unless there is no room for them.
func (a *Account) Take(bytes int) (err error) {
	if a == nil {
		return nil
	}
	for try := range 10 {
		err = a.take(bytes)
		if err == nil {
			break
		}
		// The results of old fences count until they are collected, here and on other ranks.
		if try == 0 {
			debug.FreeOSMemory()
		}
		time.Sleep(10 * time.Millisecond)
	}
	return err
}

func (a *Account) take(bytes int) error {
	for _, p := range a.pools {
		if bytes > p.Bytes { // or other ranks would see the attempt, and be refused too
			return p.refusal(a.tally.sum(p.ranks))
		}
	}
	a.tally.add(a.rank, bytes)
	for _, p := range a.pools {
		if all := a.tally.sum(p.ranks); all > p.Bytes {
			a.Give(bytes)
			return p.refusal(all - bytes)
		}
	}
	return nil
}

func (p pool) refusal(held int) error {
	who, limit := "this rank holds", "the node has"
	if len(p.ranks) > 1 {
		who = fmt.Sprintf("the %d ranks that share it hold", len(p.ranks))
	}
	if p.Group != "" {
		limit = "the control group " + p.Group + " allows"
	}
	return fmt.Errorf("out of memory: %s %d bytes, and %s %d already", limit, p.Bytes, who, held)
}

// Give returns bytes that were taken.
func (a *Account) Give(bytes int) {
	if a != nil {
		a.tally.add(a.rank, -bytes)
	}
}

const (
	// A slice below this size is not worth counting.
	countedSlice = 1 << 20
	// Go's heap grows by arenas of 64 MiB, and may reserve one more to align them.
	heapSlack = 128 << 20
)

// growingHeap keeps the ranks of a process from all probing for the same room.
var growingHeap sync.Mutex

// Make is Go's make for a slice that may be too large. It counts until the
// garbage collector has freed it.
func Make[T any](a *Account, length int) ([]T, error) {
	bytes := length * int(unsafe.Sizeof(*new(T)))
	if bytes < countedSlice {
		return make([]T, length), nil
	}
	if err := a.Take(bytes); err != nil {
		return nil, err
	}
	growingHeap.Lock()
	defer growingHeap.Unlock()
	// If the system refuses the heap, Go ends the process. So it is asked first.
	if err := probe(bytes + bytes/64 + heapSlack); err != nil {
		a.Give(bytes)
		return nil, err
	}
	s := make([]T, length)
	runtime.AddCleanup(&s[0], a.Give, bytes)
	return s, nil
}

func probe(bytes int) error {
	p, err := reserve(bytes)
	if err != nil {
		return fmt.Errorf("out of memory: the system will not let the heap grow: %w", err)
	}
	return release(p, bytes)
}

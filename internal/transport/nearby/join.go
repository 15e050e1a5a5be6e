package nearby

import (
	"encoding/json"
	"os"
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device/hostmem"
	"github.com/celerity-go/celerity/internal/transport"
)

// routing are the variables with which a user tells MPI how messages are to
// travel. If one is set, all of them are left to MPI.
var routing = []string{"OMPI_MCA_btl", "UCX_TLS", "I_MPI_FABRICS", "MPIR_CVAR_NOLOCAL"}

// An offer tells the others where a rank's incoming rings are.
type offer struct {
	Node int
	File *hostmem.FileName // nil if the rank has none
}

// Join returns a transport that wraps net, or else net itself. Every rank calls
// it, before any message. The ranks of a node share memory if all of them can,
// and have hostOnly set: no message of theirs will lie in a device's memory.
// An error is that of net's Exchange.
func Join(net transport.Transport, hostOnly bool) (transport.Transport, error) {
	l := &link{Transport: net, info: net.Info()}
	l.info.Wakes = false
	mine := offer{Node: l.info.Node}
	var own *os.File
	if hostOnly && !slices.ContainsFunc(routing, func(name string) bool { return os.Getenv(name) != "" }) {
		own, mine.File = hostmem.CreateFile()
		if own != nil {
			defer own.Close()
		}
	}
	encoded, _ := json.Marshal(mine) // it holds only numbers and strings
	all, err := net.Exchange(encoded)
	if err != nil {
		return net, err
	}
	var ranks []int // of this node
	var files []*hostmem.FileName
	for rank, data := range all {
		var o offer
		if err := json.Unmarshal(data, &o); err != nil {
			return net, err
		}
		if o.Node == mine.Node {
			ranks, files = append(ranks, rank), append(files, o.File)
		}
	}
	var mapped []byte // empty for no
	if len(ranks) > 1 && !slices.Contains(files, nil) && l.connect(own, ranks, files) == nil {
		mapped = []byte{1}
	}
	// Once this is over, every file has its size, and nobody needs its name any more.
	all, err = net.Exchange(mapped)
	if err != nil || slices.ContainsFunc(ranks, func(rank int) bool { return len(all[rank]) == 0 }) {
		l.unmap()
		return net, err
	}
	return l, nil
}

// connect maps the rings to and from the node's other ranks. A rank's file has
// one for each sender, and only pages that are used take memory.
func (l *link) connect(own *os.File, ranks []int, files []*hostmem.FileName) error {
	page := os.Getpagesize()
	size := (int(unsafe.Sizeof(ringMemory{})) + page - 1) / page * page
	if err := own.Truncate(int64(size * len(ranks))); err != nil {
		return err
	}
	me := slices.Index(ranks, l.info.Rank)
	incoming, err := l.mapFile(files[me], 0, size*len(ranks))
	if err != nil {
		return err
	}
	l.peers = make([]*peer, l.info.Ranks)
	for i, rank := range ranks {
		if i == me {
			continue
		}
		outgoing, err := l.mapFile(files[i], me*size, size)
		if err != nil {
			return err
		}
		l.peers[rank] = &peer{in: ring{ringMemory: (*ringMemory)(unsafe.Add(incoming, i*size))}, out: ring{ringMemory: (*ringMemory)(outgoing)}}
	}
	return nil
}

func (l *link) mapFile(file *hostmem.FileName, offset, bytes int) (unsafe.Pointer, error) {
	memory, err := file.Map(offset, bytes)
	if err != nil {
		return nil, err
	}
	l.mappings = append(l.mappings, memory)
	return unsafe.Pointer(&memory[0]), nil
}

func (l *link) unmap() {
	for _, memory := range l.mappings {
		hostmem.Unmap(memory)
	}
	l.mappings = nil
}

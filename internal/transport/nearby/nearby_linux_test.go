package nearby

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/celerity-go/celerity/internal/transport"
	"github.com/celerity-go/celerity/internal/transport/inproc"
	"github.com/celerity-go/celerity/internal/transport/transporttest"
)

// inNodes puts the ranks of a transport on nodes of some size.
type inNodes struct {
	transport.Transport
	size int
}

func (n inNodes) Info() transport.Info {
	info := n.Transport.Info()
	info.Node = info.Rank / n.size * n.size
	return info
}

func unroute(t *testing.T) {
	for _, name := range routing {
		t.Setenv(name, "")
	}
}

func TestTheTransportConforms(t *testing.T) {
	unroute(t)
	const ranks, perNode = 4, 3
	for _, c := range transporttest.Cases {
		t.Run(c.Name, func(t *testing.T) {
			n := inproc.New(ranks)
			var running, joined sync.WaitGroup
			joined.Add(ranks)
			for rank := range ranks {
				running.Go(func() {
					c.Run(t, func(wake func()) (transport.Transport, error) {
						net, err := Join(inNodes{n.Open(rank, wake), perNode}, true)
						if _, shares := net.(*link); shares != (rank < perNode) {
							t.Errorf("rank %d shares memory: %t", rank, shares)
						}
						joined.Done()
						joined.Wait() // some cases fail at once
						return net, err
					})
				})
			}
			running.Wait()
		})
	}
}

// pair joins two ranks, of which the second may have messages in device memory.
func pair(t *testing.T, hostOnly bool) (ends [2]transport.Transport) {
	n := inproc.New(2)
	both := func(f func(rank int) error) {
		var running sync.WaitGroup
		for rank := range ends {
			running.Go(func() {
				if err := f(rank); err != nil {
					t.Error(err)
				}
			})
		}
		running.Wait()
	}
	both(func(rank int) (err error) {
		ends[rank], err = Join(n.Open(rank, nil), hostOnly || rank == 0)
		return err
	})
	t.Cleanup(func() { both(func(rank int) error { return ends[rank].Close(nil) }) })
	return ends
}

func TestNoRankSharesMemoryUnlessAllMay(t *testing.T) {
	for _, c := range []struct {
		hostOnly bool
		btl      string
	}{{false, ""}, {true, "self,tcp"}} {
		t.Setenv("OMPI_MCA_btl", c.btl)
		for rank, net := range pair(t, c.hostOnly) {
			if _, shares := net.(*link); shares {
				t.Errorf("%+v: rank %d shares memory", c, rank)
			}
		}
	}
}

func message(peer, tag int, data []byte) transport.Message {
	return transport.Message{ID: tag, Peer: peer, Tag: tag, Data: unsafe.Pointer(unsafe.SliceData(data)), Bytes: len(data)}
}

// Bursts overfill the ring, records wrap round its end, and receives come in any order.
func TestBurstsOfMessagesArriveWhole(t *testing.T) {
	unroute(t)
	ends, source := pair(t, true), rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	for burst := range 200 {
		sent, got := make([][]byte, 1+random.IntN(60)), make([][]byte, 60)
		var doneSending, doneReceiving []int
		poll := func() {
			var errs [2]error
			doneSending, errs[0] = ends[0].Poll(doneSending)
			doneReceiving, errs[1] = ends[1].Poll(doneReceiving)
			if errs != [2]error{} {
				t.Fatal(errs)
			}
		}
		for tag := range sent {
			sent[tag] = make([]byte, random.IntN(1+maxBytes>>random.IntN(8)))
			_, _ = source.Read(sent[tag])
			if err := ends[0].Send(message(1, tag, sent[tag])); err != nil {
				t.Fatal(err)
			}
		}
		for _, tag := range random.Perm(len(sent)) {
			got[tag] = make([]byte, len(sent[tag]))
			if err := ends[1].Receive(message(0, tag, got[tag])); err != nil {
				t.Fatal(err)
			}
			if random.IntN(4) == 0 {
				poll()
			}
		}
		for range sent {
			poll()
		}
		if len(doneSending) != len(sent) || len(doneReceiving) != len(sent) {
			t.Fatalf("burst %d: of %d messages, %d are sent and %d received", burst, len(sent), len(doneSending), len(doneReceiving))
		}
		for tag := range sent {
			if !bytes.Equal(got[tag], sent[tag]) {
				t.Fatalf("burst %d: the %d bytes of message %d are wrong", burst, len(sent[tag]), tag)
			}
		}
	}
}

func TestEndsThatDisagreeAreAnError(t *testing.T) {
	unroute(t)
	for _, overtaken := range []bool{false, true} {
		ends := pair(t, true)
		_ = ends[0].Send(message(1, 1, make([]byte, 8)))
		if overtaken {
			_ = ends[1].Receive(message(0, 2, nil))
			_, _ = ends[1].Poll(nil)
		}
		err := ends[1].Receive(message(0, 1, make([]byte, 4)))
		if err == nil {
			_, err = ends[1].Poll(nil)
		}
		if !strings.Contains(fmt.Sprint(err), "8 bytes at one end and 4") {
			t.Errorf("overtaken %t: got %v", overtaken, err)
		}
	}
}

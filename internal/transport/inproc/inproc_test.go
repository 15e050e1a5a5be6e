package inproc_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"go.uber.org/goleak"

	"github.com/celerity-go/celerity/internal/transport"
	"github.com/celerity-go/celerity/internal/transport/inproc"
	"github.com/celerity-go/celerity/internal/transport/transporttest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func conforms(t *testing.T, ranks int, network func() *inproc.Network) {
	for _, c := range transporttest.Cases {
		t.Run(fmt.Sprintf("%s/%d", c.Name, ranks), func(t *testing.T) {
			n := network()
			var running sync.WaitGroup
			for rank := range ranks {
				running.Go(func() {
					c.Run(t, func(wake func()) (transport.Transport, error) { return n.Open(rank, wake), nil })
				})
			}
			running.Wait()
		})
	}
}

func TestTheNetworkConforms(t *testing.T) {
	for _, ranks := range []int{1, 2, 4} {
		conforms(t, ranks, func() *inproc.Network { return inproc.New(ranks) })
	}
}

func TestTheShuffledNetworkConforms(t *testing.T) {
	conforms(t, 3, func() *inproc.Network { return inproc.NewShuffled(3, 1) })
}

func TestTheSeedDecidesTheOrderOfMessages(t *testing.T) {
	order := func(seed uint64) (received []int) {
		n := inproc.NewShuffled(2, seed)
		from, to := n.Open(0, nil), n.Open(1, nil)
		for tag := range 20 {
			if from.Send(transport.Message{Peer: 1, Tag: tag}) != nil || to.Receive(transport.Message{ID: tag, Tag: tag}) != nil {
				t.Fatal("a message was refused")
			}
		}
		for len(received) < 20 {
			_, _ = from.Poll(nil)
			received, _ = to.Poll(received)
		}
		return received
	}
	if a, again, b := order(1), order(1), order(2); slices.IsSorted(a) || !slices.Equal(a, again) || slices.Equal(a, b) {
		t.Errorf("seed 1 gave %v and %v, and seed 2 gave %v", a, again, b)
	}
}

func TestEndsThatDisagreeAreAnError(t *testing.T) {
	n := inproc.New(2)
	from, to := n.Open(0, nil), n.Open(1, nil)
	data := unsafe.Pointer(new([16]byte))
	_ = from.Send(transport.Message{Peer: 1, Data: data, Bytes: 8})
	if err := to.Receive(transport.Message{Data: data, Bytes: 4}); err == nil || !strings.Contains(err.Error(), "4 bytes at one end and 8") {
		t.Errorf("sizes that differ gave %v", err)
	}
	_ = from.Send(transport.Message{Peer: 1, Tag: 3})
	if err := from.Send(transport.Message{Peer: 1, Tag: 3}); err == nil || !strings.Contains(err.Error(), "share tag 3") {
		t.Errorf("a tag used twice gave %v", err)
	}
}

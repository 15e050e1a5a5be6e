//go:build cuda || hip

package trial

import (
	"errors"
	"testing"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/test/launchtest"
	"github.com/celerity-go/celerity/internal/test/subsettest"
)

// cardFor returns a card that is open until the test ends.
func cardFor(t *testing.T) launchtest.Card {
	c, err := launchtest.OpenCard(open)
	if errors.Is(err, device.ErrAbsent) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return c
}

func TestTheWholeSubsetGivesGosBits(t *testing.T) {
	cardFor(t) // keeps the driver's context alive
	subsettest.Compare(t, func(l *launch.Launch, memory [][]byte) error {
		c, err := launchtest.OpenCard(open) // anew, since a fault is the end of a backend
		if err != nil {
			return err
		}
		return errors.Join(c.Launch(l, memory), c.Close())
	})
}

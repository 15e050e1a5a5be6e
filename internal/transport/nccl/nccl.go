// Package nccl runs collectives with NCCL or RCCL, which it loads at run time.
//
// Its communicators are non-blocking: an ordinary one may wait for its peers
// inside any call, and the executor would then not hear of their failure. So a
// call's work is on the stream only some polls after it was made.
package nccl

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/device/gpu"
	"github.com/celerity-go/celerity/internal/transport/offload"
)

// An ID names a communicator to the ranks that join it.
type ID [128]byte

// A Library is NCCL or RCCL, on the first device of one backend.
type Library struct {
	*library
	driver  gpu.Driver
	ordinal int
}

// Load finds the library that belongs to a backend.
func Load(backend device.Backend) (*Library, error) {
	driver, ordinal, ok := gpu.FirstGPU(backend)
	if !ok {
		return nil, fmt.Errorf("it needs GPUs, and the backend is %s", backend.Info().Name)
	}
	files := []string{"libnccl.so.2"}
	if driver.Name() == "hip" {
		files = []string{"librccl.so.1", filepath.Join(cmp.Or(os.Getenv("ROCM_PATH"), "/opt/rocm"), "lib", "librccl.so.1")}
	}
	l, err := load(files)
	if err != nil {
		return nil, err
	}
	return &Library{l, driver, ordinal}, nil
}

// NewID is called by one member of a communicator, which tells the others.
func (l *Library) NewID() (ID, error) { return l.uniqueID() }

// A Communicator is a offload.Communicator with a stream of its own.
type Communicator struct {
	*Library
	handle   *unsafe.Pointer
	member   int
	stream   gpu.Stream
	event    gpu.Event
	recorded bool // the event follows the latest call
}

// Join begins to connect a member, which is ready once Done says so. Even after
// an error the communicator must be closed.
func (l *Library) Join(id ID, member, members int) (c *Communicator, err error) {
	c = &Communicator{Library: l, member: member}
	err = l.driver.Activate(l.ordinal)
	if err != nil {
		return c, err
	}
	stream, err := l.driver.NewStream(true)
	if err != nil {
		return c, err
	}
	c.stream = stream
	event, err := l.driver.NewEvent(false)
	if err != nil {
		return c, err
	}
	c.event = event
	c.handle, err = l.join(id, member, members)
	return c, err
}

func (c *Communicator) Start(p offload.Posting) error {
	if err := c.driver.Activate(c.ordinal); err != nil {
		return err
	}
	c.recorded = false
	return c.enqueue(*c.handle, unsafe.Pointer(c.stream), c.member, p)
}

// Done asks the library also while the GPU works: a broken link shows only there.
func (c *Communicator) Done() (bool, error) {
	if err := c.driver.Activate(c.ordinal); err != nil {
		return false, err
	}
	if settled, err := c.settled(*c.handle); !settled {
		return false, err
	}
	if !c.recorded {
		if err := c.driver.Record(c.event, c.stream); err != nil {
			return false, err
		}
		c.recorded = true
	}
	return c.driver.Reached(c.event)
}

// Close aborts the communicator after a failure, which ends its work on the GPU.
func (c *Communicator) Close(_ offload.Posting, failure error) error {
	err := c.driver.Activate(c.ordinal)
	if err != nil {
		return err
	}
	if c.handle != nil {
		finalised := false
		if failure == nil {
			for err = c.finalize(*c.handle); err == nil && !finalised; time.Sleep(100 * time.Microsecond) {
				finalised, err = c.settled(*c.handle)
			}
		}
		err = cmp.Or(err, c.release(c.handle, finalised))
	}
	if c.stream != nil {
		err = cmp.Or(err, c.driver.Synchronize(c.stream), c.driver.DestroyStream(c.stream))
	}
	if c.event != nil {
		err = cmp.Or(err, c.driver.DestroyEvent(c.event))
	}
	return err
}

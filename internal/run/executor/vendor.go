package executor

import (
	"github.com/celerity-go/celerity/internal/transport"
	"github.com/celerity-go/celerity/internal/transport/offload"
)

// callVendor posts a vendor's collective, which then finishes as a message does.
func (e *Executor) callVendor(n *node) error {
	p := offload.Posting{Call: n.Vendor}
	if n.Src.Allocation != nil {
		p.Src = n.address(n.Src)
	}
	if n.Dst.Allocation != nil {
		p.Dst = n.address(n.Dst)
	}
	e.messages++
	return e.net.(*offload.Link).Post(n.id, p)
}

// touchesDevices reports whether a transport may use the device memory of a backend.
func touchesDevices(net transport.Transport, backend string) bool {
	link, ok := net.(*offload.Link)
	return ok && link.TouchesDevices() || net.TakesDevicePointers(backend)
}

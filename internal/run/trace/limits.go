package trace

import (
	"fmt"
	"io"
)

// A trace may be of any length, since it grows with the job. These limits keep what
// reading and explaining it costs in proportion to its file.
const (
	// maxValueBytes is for one event, or the header, which holds about 60 bytes a rank.
	maxValueBytes = 16 << 20
	// maxSwelling is how many times larger a trace may become when it is uncompressed.
	// Real ones become 10 to 30 times larger.
	maxSwelling = 128

	maxDevices = 1 << 10 // of a rank
	// maxIdleDevices is how many more devices than events and ranks a trace may claim.
	maxIdleDevices  = 1 << 12
	maxMicroseconds = 1e13 // four months: sums over a thousand devices still fit a Duration
)

// A meter counts what is read through it, and stops when a check fails.
type meter struct {
	in    io.Reader
	bytes int64
	check func(bytes int64) error // may be nil
}

func (m *meter) Read(p []byte) (int, error) {
	if m.check != nil {
		if err := m.check(m.bytes); err != nil {
			return 0, err
		}
	}
	// Large pieces matter: the decoder scans a run of blanks anew after each.
	n, err := io.ReadFull(m.in, p[:min(len(p), maxValueBytes/16)])
	if err == io.ErrUnexpectedEOF {
		err = io.EOF
	}
	m.bytes += int64(n)
	return n, err
}

// checkSwelling is the check of what is uncompressed from the bytes that m has counted.
func (m *meter) checkSwelling(bytes int64) error {
	if bytes > 2*maxValueBytes+maxSwelling*m.bytes {
		return fmt.Errorf("it uncompresses to more than %d times its size, which is the limit; if it is a trace, uncompress it first", maxSwelling)
	}
	return nil
}

// checkValue is the check of what the decoder has taken in.
func (r *reader) checkValue(bytes int64) error {
	if bytes-r.InputOffset() > maxValueBytes {
		return fmt.Errorf("the value after byte %d is longer than the limit of %d MiB", r.InputOffset(), maxValueBytes>>20)
	}
	return nil
}

func (t *Trace) checkDevices() error {
	idle := 0
	for _, r := range t.Ranks {
		if !r.Missing || len(r.Events) > 0 {
			idle += r.Devices - 1 - len(r.Events)
		}
	}
	if idle > maxIdleDevices {
		return fmt.Errorf("the trace's header claims %d more devices than it has events, and the limit is %d", idle, maxIdleDevices)
	}
	return nil
}

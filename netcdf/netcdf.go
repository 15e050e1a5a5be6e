// Package netcdf writes a time series as one NetCDF file, for xarray and other readers.
//
// [Open] the file before the time loop, and call [File.Write] as often as you like
// within it. Each field becomes a variable with named dimensions, of which the first
// is "time", and grows.
//
// The file has the classic format with 64-bit offsets (CDF-2), and no C library is
// needed. If a field has 64-bit integers, or 2 GiB in one frame, it has the classic
// format for 64-bit data (CDF-5), which xarray reads with netCDF4 but not with SciPy.
//
// Frames are written beside the time loop. Each rank writes only its own part, so the
// file must be on a file system that all ranks share, and the bytes are the same on
// any split. The file counts a frame only once it is whole, so it still opens after a
// kill or a full disk.
package netcdf

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/output"
)

// Fields names the buffers and scalars of a frame. A field's variable has the type of
// the buffer's numbers. Elements that are arrays add a dimension, such as
// "velocity_component". A struct gives a variable for each of its fields, such as
// "gas_Density", and a complex number gives two, such as "psi_real" and "psi_imag".
type Fields map[string]buffer.Any

// A File is a NetCDF file that a run adds frames to. It needs no closing.
type File struct {
	q      *celerity.Queue
	path   string
	layout Layout
	frames *output.Series
	// Stored is the header on the disk, or nil while there is none. Only rank 0's tasks use it.
	stored *header
}

// Open prepares a file, which appears with its first frame. Every rank must call it alike,
// and gets the same error, after which the run can go on.
//
// If the file exists, the error wraps [output.ErrUsed], unless the options have
// [output.Resume] or [output.Replace]. A resumed file keeps its coordinates and attributes.
func Open(q *celerity.Queue, path string, layout Layout, options ...output.Option) (*File, error) {
	q.Helper()
	if err := layout.check(); err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, err)
	}
	f := &File{q: q, path: path, layout: layout.clone()}
	var err error
	f.frames, err = output.Open(q, path, output.Format{Name: "netcdf.Open", Times: f.readTimes}, options...)
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Write adds a frame with the buffers as they are after the tasks submitted so far. Its
// time must be later than that of the frame before, and its fields must have the same
// names, shapes and types.
//
// Write is a submit: it returns at once, and a failure ends the run. The frame is
// whole at the latest by the next Barrier or the end of the run.
func (f *File) Write(time float64, fields Fields) {
	f.q.Helper()
	f.frames.Add(time, func(frame int) (output.Save, error) {
		h, err := f.layout.header(fields)
		if err != nil {
			return output.Save{}, err
		}
		save := output.Save{Name: "netcdf.Write", Path: f.path, Arrays: h.arrays(frame == 0)}
		if frame == 0 {
			save.Begin = func(file *os.File) (int64, error) { return f.create(file, h, time) }
		} else {
			save.Append = true
			save.Begin = func(file *os.File) (int64, error) { return f.extend(file, h, frame, time) }
			save.Commit = func(file *os.File) error { return f.stored.count(file, frame+1) }
		}
		return save, nil
	})
}

// create writes the header of a new file, and begins its first record.
func (f *File) create(file *os.File, h *header, time float64) (base int64, err error) {
	f.stored, h.records = h, 1
	if _, err := file.WriteAt(h.encode(), 0); err != nil {
		return 0, err
	}
	return h.beginRecord(file, 0, time)
}

// extend begins a further record. Any that the file has from there on stop counting first.
func (f *File) extend(file *os.File, h *header, frame int, time float64) (base int64, err error) {
	if have, want := f.stored.structure(), h.structure(); have != want {
		return 0, fmt.Errorf("its frames hold %s, and this one has %s", have, want)
	}
	if f.stored.records > frame {
		if err := f.stored.count(file, frame); err != nil {
			return 0, err
		}
		if err := file.Sync(); err != nil {
			return 0, err
		}
	}
	return f.stored.beginRecord(file, frame, time)
}

// beginRecord makes a record the last of the file, with its time and otherwise zeros. It
// returns where the record starts.
func (h *header) beginRecord(file *os.File, record int, time float64) (start int64, err error) {
	start = h.firstRecord + int64(record)*h.recordSize()
	if err := file.Truncate(start); err != nil {
		return 0, err
	}
	if err := file.Truncate(start + h.recordSize()); err != nil {
		return 0, err
	}
	_, err = file.WriteAt(binary.BigEndian.AppendUint64(nil, math.Float64bits(time)), start)
	return start, err
}

// count sets the number of records that readers see.
func (h *header) count(file *os.File, records int) error {
	h.records = records
	_, err := file.WriteAt(h.appendCount(nil, int64(records)), magicBytes)
	return err
}

func (f *File) readTimes(file *os.File, size int64) ([]float64, error) {
	h, err := readHeader(file, size)
	if err != nil {
		return nil, err
	}
	f.stored = h
	times := make([]float64, h.records)
	for i := range times {
		var bits [8]byte
		if _, err := file.ReadAt(bits[:], h.firstRecord+int64(i)*h.recordSize()); err != nil {
			return nil, err
		}
		times[i] = math.Float64frombits(binary.BigEndian.Uint64(bits[:]))
	}
	return times, nil
}

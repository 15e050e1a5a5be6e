package checkpoint

import (
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/files/bufferio"
)

// A ledger holds the checkpoints that belong to a run, by their resolved paths:
// those that it has saved, and those beside one that it has resumed from. A run
// removes no others. Only rank 0's file tasks use it, one after another.
type ledger map[string]*standing

// A standing is what a run knows of one of its checkpoints.
type standing struct {
	replaced bool   // it is an older run's, and goes as soon as this run has saved one
	whole    bool   // as long as the stamp is the same
	stamp    string // of its files when it was written or last read; empty if it never was
}

var ledgers sync.Map // *celerity.Queue to ledger, while the run lasts

func ledgerOf(q *celerity.Queue) ledger {
	l, known := ledgers.LoadOrStore(q, ledger{})
	if !known {
		context.AfterFunc(q.Context(), func() { ledgers.Delete(q) })
	}
	return l.(ledger)
}

// key is the same for each spelling of a directory's path.
func (d directory) key(number int) string {
	dir, _ := filepath.Abs(string(d))
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	return directory(dir).path(number)
}

// admit refuses a save into a directory that holds only other runs' checkpoints,
// unless it is to replace them.
func (l ledger) admit(d directory, replace bool) error {
	numbers, _ := d.numbers() // making the draft reports a directory that cannot be read
	for _, n := range numbers {
		if l[d.key(n)] != nil {
			return nil
		}
	}
	if len(numbers) > 0 && !replace {
		return fmt.Errorf("%w: go on from them with checkpoint.Resume, choose another directory, or pass checkpoint.Replace()", ErrUsed)
	}
	for _, n := range numbers {
		l[d.key(n)] = &standing{replaced: true}
	}
	return nil
}

// adopt takes over the checkpoints of a directory, newest first, from which the run
// has resumed after passing over some damaged ones.
func (l ledger) adopt(d directory, numbers []int, damaged int) {
	for i, n := range numbers {
		if l[d.key(n)] == nil {
			l[d.key(n)] = new(standing)
		}
		if i <= damaged {
			l.note(d, n, i == damaged)
		}
	}
}

// note records whether a checkpoint is whole, as its files are now.
func (l ledger) note(d directory, number int, whole bool) {
	m, _ := readManifest(d.path(number)) // without one it is never counted
	l[d.key(number)] = &standing{whole: whole, stamp: stamp(d.path(number), m)}
}

// prune removes the run's checkpoints that are older than its newest keep whole
// ones. It removes only what a whole manifest lists, and that last, so the next
// prune finishes one that was interrupted. A checkpoint that cannot be removed is
// no reason to end a run.
func (l ledger) prune(ctx context.Context, d directory, keep int) {
	numbers, _ := d.numbers()
	for i, n := range numbers {
		if len(numbers)-i <= keep && !l.replaces(d, numbers[i:]) {
			return // all the rest stay, whole or not, so none needs reading
		}
		path, s := d.path(n), l[d.key(n)]
		m, err := readManifest(path)
		link, _ := os.Readlink(path)
		switch {
		case s == nil || err != nil:
		case link != "": // the user's link to a checkpoint kept elsewhere
		case keep > 0 && !s.replaced:
			if now := stamp(path, m); now != s.stamp {
				s.stamp, s.whole = now, isWhole(ctx, path, m)
			}
			if s.whole {
				keep--
			}
		default:
			for _, e := range m.Buffers {
				os.Remove(filepath.Join(path, fileName(e.Name)))
			}
			os.Remove(filepath.Join(path, manifestName))
			os.Remove(path)
			delete(l, d.key(n))
		}
	}
}

func (l ledger) replaces(d directory, numbers []int) bool {
	for _, n := range numbers {
		if s := l[d.key(n)]; s != nil && s.replaced {
			return true
		}
	}
	return false
}

// stamp describes the sizes and times of a checkpoint's files. It opens them, since
// only that makes an NFS client ask the server.
func stamp(checkpoint string, m manifest) string {
	text := []byte("files")
	for _, e := range m.Buffers {
		if f, _, err := bufferio.Open(filepath.Join(checkpoint, fileName(e.Name))); err == nil {
			if info, err := f.Stat(); err == nil {
				text = fmt.Append(text, " ", e.Name, " ", info.Size(), info.ModTime().UnixNano())
			}
			f.Close()
		}
	}
	return string(text)
}

// isWhole reads a checkpoint's files, and compares them with its manifest.
func isWhole(ctx context.Context, checkpoint string, m manifest) bool {
	const piece = 16 << 20
	for _, e := range m.Buffers {
		f, size, err := bufferio.Open(filepath.Join(checkpoint, fileName(e.Name)))
		if err != nil {
			return false
		}
		sum := crc32.NewIEEE()
		for err == nil && size == e.Bytes && ctx.Err() == nil {
			_, err = io.CopyN(sum, f, piece)
		}
		f.Close()
		if err != io.EOF || sum.Sum32() != e.CRC32 {
			return false
		}
	}
	return true
}

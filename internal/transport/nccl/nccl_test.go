//go:build (cuda || hip) && cgo && linux

package nccl

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/reduce"
	"github.com/celerity-go/celerity/internal/test/testenv"
	"github.com/celerity-go/celerity/internal/transport/collective"
	"github.com/celerity-go/celerity/internal/transport/offload"
	"github.com/celerity-go/celerity/internal/transport/offload/offloadtest"
	"golang.org/x/sync/errgroup"
)

// A member is one thread with a GPU of its own.
type member struct {
	*Communicator
	backend device.Backend
	members int
}

// together runs a member on each GPU. A program that returns an error aborts its communicator.
func together(t *testing.T, program func(member) error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	all, err := open(device.Config{})
	if err != nil {
		t.Skip(err)
	}
	defer all.Close()
	library, err := Load(all)
	if err != nil && os.Getenv("STANDIN") == "" {
		t.Skip(err)
	}
	id, err := library.NewID()
	if err != nil {
		t.Fatal(err)
	}
	var group errgroup.Group
	for index, n := 0, all.Info().Devices; index < n; index++ {
		group.Go(func() (err error) {
			runtime.LockOSThread()
			m := member{members: n}
			m.backend, err = open(device.Config{LocalRank: index, LocalRanks: n})
			if err != nil {
				return err
			}
			library, _ := Load(m.backend)
			m.Communicator, err = library.Join(id, index, n)
			if err == nil {
				err = m.await()
			}
			if err == nil {
				err = program(m)
			}
			return cmp.Or(err, m.Close(offload.Posting{}, err), m.backend.Close())
		})
	}
	return group.Wait()
}

func (m member) await() error {
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(20 * time.Microsecond) {
		if done, err := m.Done(); done || err != nil {
			return err
		}
	}
	return errors.New("a call has not ended in a minute")
}

func (m member) move(dst, src device.Side, bytes int) error {
	dst.RowPitch, dst.PlanePitch, src.RowPitch, src.PlanePitch = bytes, bytes, bytes, bytes
	err := m.backend.Submit(&device.Op{Kind: device.KindCopy, Copy: device.Copy{Dst: dst, Src: src, Width: bytes, Rows: 1, Planes: 1}})
	for done := []*device.Op(nil); err == nil && len(done) == 0; {
		done, _, err = m.backend.Poll(nil)
	}
	return err
}

func onHost(data []byte) device.Side { return device.Side{Data: unsafe.Pointer(&data[0])} }

func (m member) upload(data []byte) (unsafe.Pointer, error) {
	if len(data) == 0 {
		return nil, nil
	}
	p, err := m.backend.Alloc(device.Of(0), len(data))
	if err != nil {
		return nil, err
	}
	return p, m.move(device.Side{Memory: device.Of(0), Data: p}, onHost(data), len(data))
}

func (m member) prepare(call *offload.Call) (offload.Posting, offloadtest.Case, error) {
	k := offloadtest.CaseOf(call, m.member, m.members)
	src, err := m.upload(k.Src)
	dst, other := m.upload(k.Dst)
	return offload.Posting{Call: call, Src: src, Dst: dst}, k, cmp.Or(err, other)
}

func (m member) try(call *offload.Call) error {
	p, k, err := m.prepare(call)
	if err == nil {
		err = m.Start(p)
	}
	if err == nil {
		err = m.await()
	}
	if err == nil && p.Dst != nil {
		err = m.move(onHost(k.Dst), device.Side{Memory: device.Of(0), Data: p.Dst}, len(k.Dst))
	}
	if err != nil || !bytes.Equal(k.Dst, k.Want) {
		return fmt.Errorf("%+v is wrong on member %d, or: %v", *call, m.member, err)
	}
	return nil
}

func TestEveryCallIsRightOnAllTheGPUs(t *testing.T) {
	err := together(t, func(m member) (err error) {
		for _, call := range offloadtest.Calls(offload.NCCL, m.members) {
			if err == nil {
				err = m.try(call)
			}
		}
		if m.member == 0 {
			t.Logf("%d members", m.members)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func sumOf(count int) *offload.Call {
	return &offload.Call{Library: offload.NCCL, Kind: collective.AllReduce, Number: reduce.Int32, Counts: []int{count}}
}

func TestACallThatAMemberDesertsCanBeAborted(t *testing.T) {
	deserted := errors.New("deserted")
	err := together(t, func(m member) error {
		p, _, err := m.prepare(sumOf(100))
		if err != nil || m.member == 1 {
			return cmp.Or(err, deserted)
		}
		err = m.Start(p)
		for start := time.Now(); err == nil && time.Since(start) < 50*time.Millisecond; time.Sleep(time.Millisecond) {
			var done bool
			done, err = m.Done()
			if done && m.members > 1 {
				t.Error("the call ended without a member")
			}
		}
		return deserted // real libraries may or may not notice that the member has gone
	})
	if err != deserted {
		t.Fatal(err)
	}
}

func TestAMissingOrOldLibraryIsAnError(t *testing.T) {
	if _, err := load([]string{"libnone.so.2", "libc.so.6"}); err == nil || !strings.Contains(err.Error(), "libnone.so.2") || !strings.Contains(err.Error(), "ncclGetErrorString") {
		t.Errorf("got %v, want both reasons", err)
	}
}

// Each misuse ends the process, so it runs in a child.
func TestTheStandInCatches(t *testing.T) {
	if os.Getenv("STANDIN") == "" {
		t.Skip("needs scripts/standin")
	}
	with := func(misuse func(member, offload.Posting) error) func(member) error {
		return func(m member) error {
			p, _, err := m.prepare(sumOf(100))
			return cmp.Or(err, misuse(m, p), m.await())
		}
	}
	for complaint, program := range map[string]func(member) error{
		"disagree": func(m member) error { return m.try(sumOf(10 + m.member)) },
		"pageable": with(func(m member, p offload.Posting) error { p.Src = unsafe.Pointer(new([400]byte)); return m.Start(p) }),
		"bounds":   with(func(m member, p offload.Posting) error { p.Call = sumOf(101); return m.Start(p) }),
		"overlap": with(func(m member, p offload.Posting) error {
			p.Call, p.Dst = sumOf(50), unsafe.Add(p.Src, 4)
			return m.Start(p)
		}),
		"reported success": with(func(m member, p offload.Posting) (err error) {
			for i := 0; i < 50 && err == nil; i++ {
				err = m.Start(p)
			}
			return err
		}),
		"in flight": with(func(m member, p offload.Posting) error {
			if m.member > 0 {
				time.Sleep(time.Minute)
			}
			return cmp.Or(m.Start(p), m.Close(p, nil))
		}),
	} {
		t.Run(complaint, func(t *testing.T) {
			if os.Getenv("CELERITY_TEST_MISUSE") != "" {
				t.Fatal(together(t, program))
			}
			child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
			child.Env = append(os.Environ(), "CELERITY_TEST_MISUSE=1", "STANDIN_LEDGER=", "TMPDIR="+shortFolder(t))
			if output, _ := child.CombinedOutput(); child.ProcessState.ExitCode() != 70 || !strings.Contains(string(output), complaint) {
				t.Errorf("%s", output)
			}
		})
	}
}

// shortFolder is t.TempDir with a name that fits in an ID.
func shortFolder(t *testing.T) string {
	folder, err := os.MkdirTemp("", "nccl")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(folder) })
	return folder
}

func TestTheDeclarationsAreThoseOfTheRealNCCL(t *testing.T) {
	standin := os.Getenv("STANDIN")
	if standin == "" || !testenv.Long {
		t.Skip("downloads NCCL: needs scripts/standin and CELERITY_TEST_LONG")
	}
	cache, _ := os.UserCacheDir()
	real, check := filepath.Join(cache, "celerity", "nccl"), filepath.Join(t.TempDir(), "check")
	// nccl.h needs no more of CUDA's headers than a stream.
	for name, text := range map[string]string{"cuda_runtime.h": "#include <stddef.h>\ntypedef struct CUstream_st *cudaStream_t;", "cuda_fp16.h": ""} {
		if err := os.WriteFile(filepath.Join(filepath.Dir(check), name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for _, command := range [][]string{
		{standin, "install", "nccl"},
		{"gcc", "-Werror", "-I", filepath.Dir(check), "-I", filepath.Join(real, "include"), "-o", check, "testdata/check.c"},
		{check},
	} {
		if output, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", command, err, output)
		}
	}
	l, err := load([]string{filepath.Join(real, "lib", "libnccl.so.2")})
	if err != nil {
		t.Fatal(err)
	}
	if err := l.check("a call", 5); err == nil || !strings.Contains(err.Error(), "invalid usage") {
		t.Errorf("the real library's error 5 is %v", err)
	}
}

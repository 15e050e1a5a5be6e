package job

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/celerity-go/celerity/internal/run/submit"
	"github.com/celerity-go/celerity/internal/transport/mpi"
)

// An Embedded is a job that runs beside its host program. Its Program only lends the
// stream to the host, and returns when the host calls Close. All else is as in [Job.Run].
type Embedded struct {
	Stream *submit.Stream

	askToEnd context.CancelFunc
	ended    chan struct{}
	verdict  error // set before ended is closed
}

// unclosed lists the embedded jobs that Exit has to close, oldest first.
var unclosed struct {
	sync.Mutex
	jobs []*Embedded
}

// Open starts this process's rank of a job that has no Program.
func (j *Job) Open() (*Embedded, error) {
	if j.Ranks > 1 {
		j.Fail(fmt.Errorf("Open starts one rank in a process, and cannot start %d; use Run, which calls a function on each", j.Ranks))
	}
	asked, askToEnd := context.WithCancel(context.Background())
	e, lent := &Embedded{askToEnd: askToEnd, ended: make(chan struct{})}, make(chan *submit.Stream, 1)
	j.embedded, j.Program = true, func(s *submit.Stream) error {
		if err := context.Cause(j.Stop); err != nil {
			return err
		}
		s.Lend()
		lent <- s
		select {
		case <-asked.Done():
		case <-s.Context.Done():
		}
		return nil
	}
	go func() {
		e.verdict = j.Run().Err
		close(e.ended)
	}()
	select {
	case <-e.ended:
		if len(lent) == 0 {
			return nil, e.verdict
		}
		e.Stream = <-lent // the run has begun, so its failure is for Close to return
	case e.Stream = <-lent:
	}
	unclosed.Lock()
	defer unclosed.Unlock()
	unclosed.jobs = append(unclosed.jobs, e)
	return e, nil
}

// Close ends the job, and returns its verdict. Any goroutine may call it, at any time.
func (e *Embedded) Close() error {
	if err := e.Stream.CheckOutsideTasks(); err != nil {
		return err // the end would wait for the caller
	}
	e.askToEnd()
	<-e.ended
	unclosed.Lock()
	defer unclosed.Unlock()
	unclosed.jobs = slices.DeleteFunc(unclosed.jobs, func(other *Embedded) bool { return other == e })
	return e.Stream.Recognise(e.verdict)
}

// Exit ends the process, and MPI with it if a job has started that. Deferred calls do not
// run then, so it closes the embedded jobs itself: they would lose their saves, and
// go on polling an MPI that is gone.
func Exit(code int) {
	unclosed.Lock()
	jobs := slices.Clone(unclosed.jobs)
	unclosed.Unlock()
	for _, e := range jobs {
		if code != 0 {
			e.Stream.Refuse(fmt.Errorf("a process exits with the status %d", code))
		}
		if err := e.Close(); err != nil && code == 0 {
			PrintError(err)
			code = 1
		}
	}
	mpi.Exit(code)
}

// PrintError prints the error with which the process is about to exit.
func PrintError(err error) { fmt.Fprintf(os.Stderr, "%s: %v\n", filepath.Base(os.Args[0]), err) }

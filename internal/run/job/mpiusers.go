package job

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/celerity-go/celerity/internal/run/settings"
	"github.com/celerity-go/celerity/internal/transport"
	"github.com/celerity-go/celerity/internal/transport/mpi"
)

// mpiUsers is about the jobs of this process that share its one MPI.
var mpiUsers struct {
	count   atomic.Int32
	parents sync.Map // from a parent to the *sync.Mutex of those who duplicate it
}

// A parent is a communicator that a job works on duplicates of.
type parent struct {
	given  bool // or else it is the world
	handle int
}

// openMPI joins the job's ranks, unless that would break MPI's rules for threads. The
// caller calls release once it has closed the transport, or after an error.
func (j *Job) openMPI() (_ transport.Transport, release func(), _ error) {
	var p parent
	if j.Communicator != nil {
		p = parent{true, *j.Communicator}
	}
	turn, _ := mpiUsers.parents.LoadOrStore(p, new(sync.Mutex))
	turn.(*sync.Mutex).Lock()
	defer turn.(*sync.Mutex).Unlock()

	alone := mpiUsers.count.Add(1) == 1
	release = func() { mpiUsers.count.Add(-1) }
	if err := j.checkThreads(alone); err != nil {
		return nil, release, err
	}
	net, err := mpi.Open(j.Communicator, mpi.Startup{Threads: j.MPIThreads, Before: j.claimGPU})
	return net, release, err
}

// checkThreads refuses a job whose calls of MPI could meet those of another, or those of
// the program that it is embedded in.
func (j *Job) checkThreads(alone bool) error {
	if !mpi.Initialized() {
		return nil
	}
	switch support, ours := mpi.Threads(); {
	case support == "multiple":
	case !alone:
		return errors.New("MPI runs without MPI_THREAD_MULTIPLE, so it can serve only one run or open runtime at a time")
	case j.embedded && !(support == "serialized" && (ours || j.MPIThreads == "serialized")):
		return errors.New("an open runtime calls MPI from a thread of its own, so ask MPI_Init_thread for MPI_THREAD_MULTIPLE, or use Run; " +
			"MPI_THREAD_SERIALIZED and " + settings.Prefix + "MPI_THREADS=serialized will do if the program does not call MPI until Close")
	}
	return nil
}

package threads

import (
	"errors"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Check says why this process could not give out priorities, if it could not. Only the kernel knows
// all that stands in the way, so it gives the lowest to one of its own threads for an instant.
func Check() error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	own := thread{id: unix.Gettid(), pid: os.Getpid()}
	usual, err := unix.SchedGetAttr(own.id, 0)
	if err != nil {
		return err
	}
	// A resource limit may let it raise itself, which is no help with another user's workers.
	err = unix.EPERM
	if mayRaise() {
		err = unix.SchedSetAttr(own.id, &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: 1}, 0)
	}
	if err != nil {
		return errors.New(own.explain(err, Request{}))
	}
	return unix.SchedSetAttr(own.id, usual, 0)
}

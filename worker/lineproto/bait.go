package lineproto

import (
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	pb "github.com/nestling/nestling/proto/nestling/v1"
)

// bait finds out during a slow call, and so at no cost, whether the program reads ahead.
// It writes the first byte of the same line again, and takes it back if it is left alone.
// Otherwise the line has to be finished, which x.baited says.
func (x *exchange) bait(first []byte) error {
	known := x.group.knownHabits()
	x.mu.Lock()
	exact := x.exact
	x.mu.Unlock()
	if exact || known.readsAhead || known.readsInTurn() || known.trials >= enoughTrials || runtime.GOOS != "linux" {
		return nil
	}
	for start := time.Now(); !x.answered() && time.Since(start) < enoughPatience; {
		left, err := x.check()
		if err != nil {
			return nil // The wait for the answer deals with it.
		}
		x.pause(min(left, enoughPatience-time.Since(start)))
	}
	if x.answered() || !x.inputRead() {
		return nil
	}
	pipe := x.reopenInput()
	if pipe < 0 {
		return nil
	}
	defer unix.Close(pipe)
	if err := x.write(first, 0); err != nil {
		return err
	}
	start := time.Now()
	patience, _ := x.await(func() bool { return x.inputRead() || x.answered() || time.Since(start) > enoughPatience*3/2 })
	n, _ := unix.Read(pipe, make([]byte, 1)) // It fails if the pipe is empty.
	x.baited = n != 1
	x.catchUp(x.stdout, true)
	x.group.noteTrial(patience, x.baited && x.owes())
	return nil
}

// reopenInput gives a descriptor of the program's input that does not block, or -1. The
// one at hand shares its flags with the program's.
func (p *process) reopenInput() int {
	pipe := -1
	if conn, err := p.stdinEnd.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { // A failure of either leaves -1.
			pipe, _ = unix.Open(fmt.Sprint("/proc/self/fd/", fd), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		})
	}
	return pipe
}

// finishBait sends the rest of a line whose first byte was taken, and drops its answer.
func (x *exchange) finishBait() error {
	x.mu.Lock()
	x.batch = &pb.EvaluateResponse{Derived: make([]float64, x.derived)}
	x.slopes, x.progress = 0, time.Now()
	x.mu.Unlock()
	x.baited = false
	return x.send(x.lines[1:], 1)
}

package lineproto

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nestling/nestling/internal/child"
)

// process is one start of a program, in a process group of its own.
type process struct {
	output
	instance string
	child    *child.Process

	// Both ends of standard input stay open here, to see whether it has been read.
	stdin, stdinEnd, stdout, stderr *os.File

	// exited closes when the program has ended, its children have been killed, and
	// all of its output has been read.
	exited chan struct{}
	status child.Status

	killed atomic.Bool // By nestling.

	call       sync.Mutex // Held during a call, and guards the rest.
	excused    bool       // It ended in a call, or for a reason other than start-up.
	startupErr error
	ledger     ledger
}

func startProcess(command Command, instance string, log io.Writer) (_ *process, err error) {
	p := &process{instance: instance, exited: make(chan struct{})}
	p.changed, p.log = make(chan struct{}, 1), log
	var stdoutEnd, stderrEnd *os.File
	var errs [3]error
	p.stdinEnd, p.stdin, errs[0] = os.Pipe()
	p.stdout, stdoutEnd, errs[1] = os.Pipe()
	p.stderr, stderrEnd, errs[2] = os.Pipe()
	defer stdoutEnd.Close()
	defer stderrEnd.Close()
	defer func() {
		if err != nil {
			p.closePipes()
		}
	}()
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}

	program := exec.Command(command.Args[0], command.Args[1:]...)
	program.Dir, program.Stdin, program.Stdout, program.Stderr = command.Dir, p.stdinEnd, stdoutEnd, stderrEnd
	if p.child, err = child.Start(program, command.Env...); err != nil {
		return nil, err
	}

	var readers sync.WaitGroup
	readers.Go(func() { p.follow(p.stdout, true) })
	readers.Go(func() { p.follow(p.stderr, false) })
	go func() {
		p.status = p.child.Wait()
		// A child that left the group may hold the pipes open, so their end is not awaited.
		p.catchUp(p.stdout, true)
		p.catchUp(p.stderr, false)
		p.closePipes()
		readers.Wait()
		close(p.exited)
	}()
	return p, nil
}

func (p *process) closePipes() {
	for _, pipe := range []*os.File{p.stdin, p.stdinEnd, p.stdout, p.stderr} {
		pipe.Close()
	}
}

// kill ends the program and its children. It gives up on one that is stuck in the
// kernel, as on a dead file server.
func (p *process) kill() {
	p.killed.Store(true)
	p.child.Kill()
	p.awaitExit(time.Second)
}

// finish lets an idle program see the end of its input and tidy up.
func (p *process) finish() {
	p.stdin.Close()
	p.awaitExit(300 * time.Millisecond)
	p.kill()
}

func (p *process) awaitExit(limit time.Duration) {
	select {
	case <-p.exited:
	case <-time.After(limit):
	}
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// inputRead reports whether the program has taken all that was written to it.
func (p *process) inputRead() bool {
	conn, err := p.stdinEnd.SyscallConn()
	if err != nil {
		return false
	}
	empty := false
	_ = conn.Control(func(fd uintptr) { // It fails, leaving false, once the program has ended.
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		empty = err == nil && n == 0
	})
	return empty
}

func (p *process) preempted() bool { return p.status.Preempted() }

func (p *process) killedOutright() bool {
	return p.status.Signal() == syscall.SIGKILL && !p.killed.Load()
}

func (p *process) ending() string { return p.status.String() }

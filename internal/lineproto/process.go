package lineproto

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nestling/nestling/internal/auth"
)

// guardScript kills a process group when its input closes, which happens however
// nestling ends. Nothing inside nestling could do that after a SIGKILL.
const guardScript = `trap '' HUP INT TERM; read group || exit; read rest; kill -s KILL -- "-$group"`

// process is one start of a program, in a process group of its own.
type process struct {
	output
	instance string
	pid      int

	// Both ends of standard input stay open here, to see whether it has been read.
	stdin, stdinEnd, stdout, stderr *os.File

	// exited closes when the program has ended, its children have been killed, and
	// all of its output has been read.
	exited chan struct{}
	status syscall.WaitStatus

	killing sync.Mutex
	reaped  bool
	killed  atomic.Bool // By nestling.

	call       sync.Mutex // Held during a call, and guards the rest.
	excused    bool       // It ended in a call, or for a reason other than start-up.
	startupErr error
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

	guard := exec.Command("/bin/sh", "-c", guardScript)
	guard.SysProcAttr, guard.Env = &syscall.SysProcAttr{Setpgid: true}, []string{}
	lifeline, err := guard.StdinPipe()
	if err == nil {
		err = guard.Start()
	}
	if err != nil {
		return nil, err
	}
	dismissGuard := func() {
		_ = guard.Process.Kill()
		_ = guard.Wait()
	}

	program := exec.Command(command.Args[0], command.Args[1:]...)
	program.Dir, program.SysProcAttr = command.Dir, &syscall.SysProcAttr{Setpgid: true}
	program.Env = append(slices.DeleteFunc(program.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, auth.TokenVariable+"=")
	}), command.Env...)
	program.Stdin, program.Stdout, program.Stderr = p.stdinEnd, stdoutEnd, stderrEnd
	if err := program.Start(); err != nil {
		dismissGuard()
		return nil, err
	}
	p.pid = program.Process.Pid
	fmt.Fprintln(lifeline, p.pid)

	var readers sync.WaitGroup
	readers.Go(func() { p.follow(p.stdout, true) })
	readers.Go(func() { p.follow(p.stderr, false) })
	go func() {
		_ = program.Wait() // The status says all.
		p.status, _ = program.ProcessState.Sys().(syscall.WaitStatus)
		p.killGroup(true)
		dismissGuard()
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

// killGroup does nothing after the last time, when the number may be another's.
func (p *process) killGroup(last bool) {
	p.killing.Lock()
	defer p.killing.Unlock()
	if !p.reaped {
		_ = syscall.Kill(-p.pid, syscall.SIGKILL) // The group may be empty already.
	}
	p.reaped = p.reaped || last
}

// kill ends the program and its children. It gives up on one that is stuck in the
// kernel, as on a dead file server.
func (p *process) kill() {
	p.killed.Store(true)
	p.killGroup(false)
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

// signal is what ended the program, also if a shell passed that on as its status.
func (p *process) signal() syscall.Signal {
	if p.status.Signaled() {
		return p.status.Signal()
	}
	if code := p.status.ExitStatus(); code > 128 && code < 160 {
		return syscall.Signal(code - 128)
	}
	return 0
}

// preempted reports an end that a scheduler or a person asked for. SIGKILL is not
// one, since it is also what a point that exhausts the memory gets.
func (p *process) preempted() bool {
	return slices.Contains([]syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2}, p.signal())
}

func (p *process) killedOutright() bool { return p.signal() == syscall.SIGKILL && !p.killed.Load() }

func (p *process) ending() string {
	if p.status.Signaled() {
		return fmt.Sprintf("was ended by %s (%v)", unix.SignalName(p.signal()), p.signal())
	}
	return fmt.Sprintf("exited with status %d", p.status.ExitStatus())
}

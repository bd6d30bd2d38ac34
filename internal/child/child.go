// Package child runs a user's program in a process group of its own, which does
// not outlive the program or nestling.
package child

import (
	"fmt"
	"os/exec"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// guardScript kills a process group when its input closes, which happens however
// nestling ends. Nothing inside nestling could do that after a SIGKILL.
const guardScript = `trap '' HUP INT TERM; read group || exit; read rest; kill -s KILL -- "-$group"`

// Process is a program that has been started.
type Process struct {
	program, guard *exec.Cmd

	killing sync.Mutex
	reaped  bool
}

// Start starts a program with nestling's environment, less its token and its MPI
// rank, and with the given NAME=VALUE settings. The caller has to Wait for it.
func Start(program *exec.Cmd, settings ...string) (*Process, error) {
	p := &Process{program: program, guard: exec.Command("/bin/sh", "-c", guardScript)}
	p.guard.SysProcAttr, p.guard.Env = &syscall.SysProcAttr{Setpgid: true}, []string{}
	lifeline, err := p.guard.StdinPipe()
	if err == nil {
		err = p.guard.Start()
	}
	if err != nil {
		return nil, err
	}
	program.Env = append(slices.DeleteFunc(program.Environ(), withheld), settings...)
	program.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := program.Start(); err != nil {
		p.dismissGuard()
		return nil, err
	}
	fmt.Fprintln(lifeline, program.Process.Pid)
	return p, nil
}

func (p *Process) dismissGuard() {
	_ = p.guard.Process.Kill()
	_ = p.guard.Wait()
}

// Wait waits for the program to end, and then kills its children.
func (p *Process) Wait() Status {
	_ = p.program.Wait() // The status says all.
	status, _ := p.program.ProcessState.Sys().(syscall.WaitStatus)
	p.killGroup(true)
	p.dismissGuard()
	return Status{status}
}

// Kill ends the program and its children.
func (p *Process) Kill() { p.killGroup(false) }

// killGroup does nothing after the last time, when the number may be another's.
func (p *Process) killGroup(last bool) {
	p.killing.Lock()
	defer p.killing.Unlock()
	if !p.reaped {
		_ = syscall.Kill(-p.program.Process.Pid, syscall.SIGKILL) // The group may be empty already.
	}
	p.reaped = p.reaped || last
}

// Status is how a program ended.
type Status struct{ wait syscall.WaitStatus }

// Success reports an exit with status 0.
func (s Status) Success() bool { return s.wait.ExitStatus() == 0 }

// Signal is what ended the program, also if a shell passed that on as its status.
func (s Status) Signal() syscall.Signal {
	if s.wait.Signaled() {
		return s.wait.Signal()
	}
	if code := s.wait.ExitStatus(); code > 128 && code < 160 {
		return syscall.Signal(code - 128)
	}
	return 0
}

// Preempted reports an end that a scheduler or a person asked for. SIGKILL is not
// one, since it is also what a point that exhausts the memory gets.
func (s Status) Preempted() bool {
	return slices.Contains([]syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2}, s.Signal())
}

// String goes after "the program".
func (s Status) String() string {
	if s.wait.Signaled() {
		return fmt.Sprintf("was ended by %s (%v)", unix.SignalName(s.Signal()), s.Signal())
	}
	return fmt.Sprintf("exited with status %d", s.wait.ExitStatus())
}

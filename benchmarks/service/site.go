package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nestling/nestling/benchmarks/problems"
	nestling "github.com/nestling/nestling/client/go"
	"github.com/nestling/nestling/internal/auth"
)

// site is the real binary in a process of its own, so that its CPU and memory are
// its alone, with the workers in this one.
type site struct {
	*nestling.Client
	server  *exec.Cmd
	stop    context.CancelFunc
	working sync.WaitGroup
}

func startSite(ctx context.Context, dir string, logLike func(params []float64) float64) (_ *site, err error) {
	binary := filepath.Join(dir, "nestling")
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", binary, "github.com/nestling/nestling/cmd/nestling").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, output)
	}
	ctx, stop := context.WithCancel(ctx)
	s := &site{stop: stop, server: exec.CommandContext(ctx, binary, "serve", "--listen", "127.0.0.1:0", "--data", dir)}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	s.server.Env = append(os.Environ(), auth.TokenVariable+"="+security.Token)
	output, err := s.server.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := s.server.Start(); err != nil {
		return nil, err
	}
	first, _ := bufio.NewReader(output).ReadString('\n') // An error leaves it without an address.
	address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(first)
	if address == "" {
		return nil, errors.New("the service did not start: " + first)
	}
	go func() { _, _ = io.Copy(io.Discard, output) }()
	if s.Client, err = nestling.Connect(address, security); err != nil {
		return nil, err
	}
	joined := make(chan struct{}, *workers)
	for range *workers {
		settle := sync.OnceFunc(func() { joined <- struct{}{} })
		worker := nestling.Worker{
			ID: "benchmark", Security: security, Wait: time.Minute, Log: func(string) { settle() },
			LogLike: func(params, _ []float64) (float64, error) { return logLike(params), nil },
		}
		s.working.Go(func() {
			defer settle()
			if err := worker.Join(ctx, address, "crowd"); err != nil {
				log.Print(err)
			}
		})
	}
	for range *workers {
		<-joined
	}
	return s, nil
}

func (s *site) close() {
	s.stop()
	s.working.Wait()
	_ = s.server.Wait() // It has been killed.
	if s.Client != nil {
		s.Close()
	}
}

// cpuTime is the server's so far.
func (s *site) cpuTime() time.Duration {
	const tick = 10 * time.Millisecond // USER_HZ is 100 on amd64 and arm64.
	var user, system time.Duration
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.server.Process.Pid))
	if fields := strings.Fields(string(stat)); len(fields) > 14 {
		_, _ = fmt.Sscan(fields[13]+" "+fields[14], &user, &system)
	}
	return (user + system) * tick
}

// peakMegabytes is the server's largest resident size so far.
func (s *site) peakMegabytes() float64 {
	var kibibytes float64
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.server.Process.Pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes * 1024 / 1e6
}

// busyClock sums the time spent inside calls, and does not rest on the pool's own account.
type busyClock struct{ spent atomic.Int64 }

// work counts a call as it goes, so that a reading is right at any moment.
func (c *busyClock) work(length time.Duration) {
	const step = 100 * time.Millisecond
	for end := time.Now().Add(length); time.Until(end) > 0; {
		start := time.Now()
		time.Sleep(min(step, time.Until(end)))
		c.spent.Add(int64(time.Since(start)))
	}
}

func (c *busyClock) read() time.Duration { return time.Duration(c.spent.Load()) }

// runFile gives the problem's priors, and then more parameters or settings.
func runFile(problem problems.Problem, more ...string) string {
	lines := []string{"likelihood: {pool: crowd}", "params:"}
	for i := range problem.Min {
		lines = append(lines, fmt.Sprintf("  x%d: {prior: {min: %v, max: %v}}", i, problem.Min[i], problem.Max[i]))
	}
	return strings.Join(append(lines, more...), "\n")
}

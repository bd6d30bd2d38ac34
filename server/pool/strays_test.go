package pool

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nestling/nestling/internal/auth"
	"github.com/nestling/nestling/worker"
)

func TestCallOfARunThatIsGoneAfterARestartIsEnded(t *testing.T) {
	hung := gated{group(t, 1, ""), new(atomic.Int64), make(chan struct{})}
	address, _ := listen(t, anyPort, hung)
	p := testPool(t, calm)
	must(t, p.Dial(t.Context(), []string{address}, auth.Options{}))
	d := open(t, p, Run{ID: "deleted"})
	d.compute(1)
	d.submit(1)
	eventually(t, "the call", func() bool { return hung.calls.Load() == 1 })
	p.Close()

	hasty := calm
	hasty.patience = 10 * time.Millisecond
	p = testPool(t, hasty)
	must(t, p.Dial(t.Context(), []string{address}, auth.Options{}))
	open(t, p, Run{}).compute(1)
}

func TestSlowCallOutlivesADrainedSessionAndOtherCallers(t *testing.T) {
	slow := gated{group(t, 1, ""), new(atomic.Int64), make(chan struct{})}
	address, _ := listen(t, anyPort, slow)
	hasty := calm
	hasty.patience = time.Millisecond
	start := func(id string) *driver {
		p := testPool(t, hasty)
		must(t, p.Dial(t.Context(), []string{address}, auth.Options{}))
		return open(t, p, Run{ID: id})
	}
	settled := func(p *Pool) {
		eventually(t, "the pool's decision", func() bool {
			p.mu.Lock()
			defer p.mu.Unlock()
			return len(p.strays) == 0
		})
	}
	d := start("slow")
	d.compute(1)
	d.submit(1)
	eventually(t, "the call", func() bool { return slow.calls.Load() == 1 })
	d.Drain(time.Now())
	d.Close()
	settled(d.pool)

	other := start("other")
	other.submit(1)
	settled(other.pool)
	other.pool.Close()
	d.pool.Close()

	d = start("slow")
	d.submitted, d.logLikes[0] = 1, truth(0, testY)
	d.submit(1)
	close(slow.open)
	d.compute(0)
	if calls := slow.calls.Load(); calls != 1 {
		t.Errorf("the point was computed %d times", calls)
	}
}

func TestFrozenWorkerIsFoundByHealthChecks(t *testing.T) {
	quick := calm
	quick.ping = 20 * time.Millisecond
	p := testPool(t, quick)
	d := open(t, p, Run{})
	address, freeze := workerProcess(t)
	must(t, p.Dial(t.Context(), []string{address}, auth.Options{}))
	freeze()
	eventually(t, "the loss", func() bool { return d.take() == nil && strings.Contains(d.notices, "stopped answering") })
}

// workerProcess starts a worker that listens, in a process of its own.
func workerProcess(t *testing.T) (address string, freeze func()) {
	command := program(1, "listen")
	host := exec.Command(command.Args[0])
	host.Env = append(os.Environ(), command.Env...)
	printed, err := host.StdoutPipe()
	must(t, err)
	must(t, host.Start())
	t.Cleanup(func() {
		must(t, host.Process.Kill())
		_ = host.Wait()
	})
	_, err = fmt.Fscanln(printed, &address)
	must(t, err)
	return address, func() { must(t, host.Process.Signal(syscall.SIGSTOP)) }
}

func actAsWorker() {
	server, err := auth.Options{}.ListenService(anyPort)
	if err == nil {
		fmt.Println(server.Addr())
		err = worker.Serve(context.Background(), server, worker.Unstarted{}, worker.Departure{})
	}
	panic(err)
}

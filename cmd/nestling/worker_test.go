package main

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/nestling/nestling/internal/auth"
	"github.com/nestling/nestling/server/pool"
)

func runWorkerCommand(ctx context.Context, stdout io.Writer, args ...string) error {
	command := newWorkerCommand()
	command.SetArgs(args)
	command.SetOut(stdout)
	command.SetErr(io.Discard)
	return command.ExecuteContext(ctx)
}

// newHome keeps a test away from the user's own token.
func newHome(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv(auth.TokenVariable, "")
}

func TestWorkerListensForItsOwnUserOnTheAddressThatItPrints(t *testing.T) {
	newHome(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	printed, stdout := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		defer stdout.Close()
		ended <- runWorkerCommand(ctx, stdout, "--listen", "127.0.0.1:0", "--workers", "2", "--", "sh", "-c", `while read x; do echo "@lnL -$x"; done`)
	}()
	line, _ := bufio.NewReader(printed).ReadString('\n')
	workers := pool.New()
	defer workers.Close()
	addresses := []string{strings.TrimSpace(strings.TrimPrefix(line, "listening on "))}
	if err := workers.Dial(ctx, addresses, auth.Options{Token: "another user's"}); err == nil || !strings.Contains(err.Error(), "token") {
		t.Errorf("error = %v, want a refusal of the token", err)
	}
	if err := workers.Dial(ctx, addresses, auth.Options{}); err != nil {
		t.Fatal(err)
	}
	session, err := workers.Open(pool.Run{Inputs: []string{"x"}})
	if err != nil {
		t.Fatal(err)
	}
	session.Submit([]uint64{0}, []float64{2.5})
	var answers pool.Answers
	for err == nil && len(answers.Numbers) == 0 {
		<-session.Ready()
		err = session.Take(&answers)
	}
	if err != nil || answers.LogLikes[0] != -2.5 || session.Stats().Slots != 2 {
		t.Errorf("answers = %v, error = %v; want -2.5 from a worker with two slots", answers, err)
	}
	stop()
	if err := <-ended; err != nil {
		t.Errorf("stopping gave the error %v", err)
	}
}

func TestWorkerSaysWhatIsWrong(t *testing.T) {
	newHome(t)
	for want, args := range map[string][]string{
		"either --listen":   {"--", "cat"},
		"go together":       {"--server", "127.0.0.1:0", "--", "cat"},
		"command, after --": {"--listen", "127.0.0.1:0"},
		"--workers is 0":    {"--listen", "127.0.0.1:0", "--workers", "0", "--", "cat"},
		"--plaintext":       {"--listen", ":0", "--", "cat"},
		"not found":         {"--listen", "127.0.0.1:0", "--", "no-such-likelihood"},
		"no data file":      {"--listen", "127.0.0.1:0", "sh", "-c", "echo no data' 'file >&2; exit 1"},
		"give HOST:PORT":    {"--server", "7000", "--pool", "main", "--", "cat"},
	} {
		if err := runWorkerCommand(t.Context(), io.Discard, args...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error = %v, want one with %q", args, err, want)
		}
	}
}

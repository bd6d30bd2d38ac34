package pool

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// The test binary is also the likelihood program, when this variable says how it
// should behave.
const behaviourVariable = "POOL_TEST_BEHAVIOUR"

func TestMain(m *testing.M) {
	if behaviour, ok := os.LookupEnv(behaviourVariable); ok {
		settings, _ := url.ParseQuery(behaviour)
		actAsProgram(settings)
		syscall.Exit(0) // os.Exit waits a second under the race detector.
	}
	// Keeps the tests away from the user's own token.
	home, err := os.MkdirTemp("", "pool")
	if err != nil {
		panic(err)
	}
	os.Setenv("HOME", home)
	os.Unsetenv("XDG_CONFIG_HOME")
	os.Unsetenv("NESTLING_TOKEN")
	goleak.VerifyTestMain(m, goleak.Cleanup(func(status int) {
		os.RemoveAll(home)
		os.Exit(status)
	}))
}

// truth differs at every test point, and changes if the inputs are swapped.
func truth(x, y float64) float64 { return -x/1024 - y }

func program(copies int, behaviour string) Command {
	return Command{Args: []string{os.Args[0]}, Env: []string{behaviourVariable + "=" + behaviour}, Copies: copies}
}

func actAsProgram(settings url.Values) {
	number := func(key string) float64 {
		value, _ := strconv.ParseFloat(settings.Get(key), 64)
		return value
	}
	pause := func(key string) { time.Sleep(time.Duration(number(key) * float64(time.Second))) }
	if settings.Has("listen") {
		actAsWorker()
	}
	if settings.Has("host") {
		actAsHost(settings)
	}
	if path := settings.Get("pids"); path != "" {
		child := exec.Command("sleep", "600")
		if err := child.Start(); err != nil {
			panic(err)
		}
		appendLine(path, fmt.Sprint(os.Getpid(), child.Process.Pid))
	}
	shift := number("shift")
	if data, err := os.ReadFile(settings.Get("data")); err == nil {
		shift, _ = strconv.ParseFloat(string(data), 64)
	}
	pause("startup")
	if path := settings.Get("started"); path != "" {
		appendLine(path, "x")
	}
	if settings.Has("broken") {
		fmt.Fprintln(os.Stderr, "ImportError: no module named \x1b[31mcamb")
		syscall.Exit(1)
	}
	out := bufio.NewWriter(os.Stdout)
	for _, key := range []string{"params", "id", "exact", "ready"} {
		if settings.Has(key) {
			fmt.Fprintf(out, "@%s %s\n", key, settings.Get(key))
		}
	}
	if !settings.Has("late") {
		out.Flush()
	}
	random := rand.New(rand.NewPCG(1, uint64(number("seed"))))
	lines := bufio.NewScanner(os.Stdin)
	for calls := 0; lines.Scan(); calls++ {
		fields := strings.Split(lines.Text(), " ")
		x, errX := strconv.ParseFloat(fields[0], 64)
		y, errY := strconv.ParseFloat(fields[1], 64)
		if errX != nil || errY != nil {
			panic(lines.Text())
		}
		if settings.Get("params") == "y x" {
			x, y = y, x
		}
		pause("sleep")
		answer := fmt.Sprintf(" ...@lnL %v %v\r\n", truth(x, y)+shift+number("noise")*random.NormFloat64(), 2*x)
		if settings.Get("at") == "all" || settings.Has("at") && x == number("at") {
			out.Flush() // As Python does when it exits.
			answer = misbehave(settings, answer)
		}
		fmt.Fprint(out, answer)
		if !settings.Has("buffered") {
			out.Flush()
		}
		if settings.Has("oneshot") {
			return
		}
	}
}

func misbehave(settings url.Values, answer string) string {
	if path := settings.Get("tally"); path != "" {
		appendLine(path, "x")
		if limit, err := strconv.Atoi(settings.Get("times")); err == nil && len(readFields(path)) > limit {
			return answer
		}
	}
	switch settings.Get("do") {
	case "crash":
		fmt.Fprintln(os.Stderr, "Traceback (most recent call last):\nZeroDivisionError")
		syscall.Exit(1)
	case "preempt":
		_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
		time.Sleep(time.Hour)
	case "hang":
		time.Sleep(time.Hour)
	case "afterthought":
		fmt.Print(answer)
		time.Sleep(100 * time.Millisecond)
		fmt.Print("@lnL 7 7\n")
		time.Sleep(100 * time.Millisecond)
		return ""
	case "silent":
		return ""
	case "flood":
		return strings.Repeat(".", 2<<20)
	case "explain":
		fmt.Fprintln(os.Stderr, "in solver.py, line 3")
		return "@error no convergence\n"
	}
	return settings.Get("do") + "\n"
}

// actAsHost stands for nestling itself, for the test that kills it.
func actAsHost(settings url.Values) {
	settings.Del("host")
	if err := New().StartCommand(program(2, settings.Encode())); err != nil {
		panic(err)
	}
	time.Sleep(time.Hour)
}

func appendLine(path, line string) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		panic(err)
	}
	defer file.Close()
	fmt.Fprintln(file, line)
}

func readFields(path string) []string {
	content, _ := os.ReadFile(path)
	return strings.Fields(string(content))
}

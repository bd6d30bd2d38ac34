package main

import (
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

var (
	fault   = flag.String("fault", "", "crash or hang")
	faultAt = flag.Int("fault-at", 1, "the call of each process at which it does so")
	faults  = flag.Int("faults", 1, `none begins once the file "faults" lists so many`)
	deadly  = flag.Float64("deadly", math.Inf(1), "a point with x and y above this kills the parent process")
	gate    = flag.String("gate", "", "a file with the number of calls that a process may make so far")
)

// strike crashes or hangs, but never twice at a point, which would be blamed for it.
func strike(call int, point string) {
	if *fault == "" || call < *faultAt {
		return
	}
	listed, _ := os.ReadFile("faults") // It is absent until the first.
	if struck := strings.Split(string(listed), "\n"); len(struck) > *faults || slices.Contains(struck, point) {
		return
	}
	fmt.Fprintln(appendTo("faults"), point)
	if *fault == "hang" {
		time.Sleep(time.Hour)
	}
	os.Exit(7)
}

// killWorker does what a container's memory limit does.
func killWorker(x, y float64) {
	if min(x, y) > *deadly {
		fmt.Fprintln(appendTo("deaths"), x, y)
		_ = syscall.Kill(os.Getppid(), syscall.SIGKILL)
		os.Exit(1)
	}
}

var allowed int

// awaitGate lets a test hold a run at a known place, however slow the test itself is.
func awaitGate(call int) {
	if *gate != "" && call > allowed {
		fmt.Fprintln(appendTo("arrivals"), call)
	}
	for *gate != "" && call > allowed {
		text, _ := os.ReadFile(*gate) // A file that is absent or half written allows no more.
		allowed, _ = strconv.Atoi(string(text))
		if call > allowed {
			time.Sleep(5 * time.Millisecond)
		}
	}
}

package main

import (
	"fmt"
	"math"
	"os"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/rivo/uniseg"
	"golang.org/x/term"

	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/report/summary"
	"github.com/nestling/nestling/sampler"
)

const (
	redrawInterval = 150 * time.Millisecond
	// In a pipe, lines start this far apart and thin out as the run grows old.
	firstLineInterval = 5 * time.Second
	lastLineInterval  = 10 * time.Minute
)

// display shows a run's progress on standard error: redrawn in place on a
// terminal, and otherwise as occasional plain lines.
type display struct {
	progress func() *pb.Progress
	terminal bool
	started  time.Time
	close    func()

	mu      sync.Mutex
	drawn   int // Lines on the terminal.
	lineAt  time.Time
	stage   string
	waiting bool
}

func newDisplay(progress func() *pb.Progress) *display {
	d := &display{
		progress: progress, started: time.Now(), lineAt: time.Now(),
		terminal: term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb",
	}
	stop, stopped := make(chan struct{}), make(chan struct{})
	d.close = sync.OnceFunc(func() {
		close(stop)
		<-stopped
		d.mu.Lock()
		defer d.mu.Unlock()
		fmt.Fprint(os.Stderr, d.erase())
	})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stop:
				return
			case <-time.After(redrawInterval):
				d.refresh()
			}
		}
	}()
	return d
}

// say prints a message that stays.
func (d *display) say(message string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if parent.pid != 0 {
		tellParent("notice", printable(message))
		return
	}
	fmt.Fprint(os.Stderr, d.erase(), "nestling: ", printable(message), "\n")
}

// erase gives the codes that remove what has been drawn.
func (d *display) erase() string {
	if d.drawn == 0 {
		return ""
	}
	codes := fmt.Sprintf("\r\x1b[%dA\x1b[J", d.drawn)
	d.drawn = 0
	return codes
}

func (d *display) refresh() {
	p := d.progress()
	if p == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	elapsed := time.Since(d.started)
	lines := progressLines(p, elapsed)
	if parent.pid != 0 {
		tellParent("progress", lines)
		return
	}
	if d.terminal {
		width, _, _ := term.GetSize(int(os.Stderr.Fd()))
		for i := range lines {
			lines[i] = truncate(lines[i], width-1) // A line that wrapped could not be erased.
		}
		fmt.Fprint(os.Stderr, d.erase(), strings.Join(lines, "\n"), "\n")
		d.drawn = len(lines)
		return
	}
	interval := min(max(firstLineInterval, elapsed/4), lastLineInterval)
	if p.Stage != d.stage || p.Waiting != "" && !d.waiting {
		interval = max(time.Second, interval/10)
	}
	if time.Since(d.lineAt) >= interval {
		fmt.Fprintln(os.Stderr, strings.Join(lines, ", "))
		d.lineAt, d.stage, d.waiting = time.Now(), p.Stage, p.Waiting != ""
	}
}

func progressLines(p *pb.Progress, elapsed time.Duration) []string {
	estimate := p.Stage
	if n := len(p.Stages); n > 0 && p.Stage != string(sampler.Finished) {
		estimate += fmt.Sprintf(" (%s, %s calls)", p.Stages[n-1].Name, grouped(p.Stages[n-1].Calls))
	}
	if evidence := formatEvidence(p.LogEvidence, p.LogEvidenceError); evidence != "" {
		estimate += ": ln Z = " + evidence
	}
	if p.Ess >= 1 {
		estimate += ", ESS " + grouped(uint64(p.Ess))
	}
	work := grouped(p.Calls) + " calls"
	if p.FailedCalls > 0 {
		work += " (" + grouped(p.FailedCalls) + " failed)"
	}
	work += fmt.Sprintf(", %d/%d workers busy, %s", p.BusySlots, p.Slots, formatTime(elapsed))
	var left []string
	if p.CallsLeft > 0 {
		left = append(left, grouped(p.CallsLeft)+" calls")
	}
	if p.SecondsLeft >= 1 {
		left = append(left, formatTime(time.Duration(p.SecondsLeft)*time.Second))
	}
	if len(left) > 0 {
		work += ", about " + strings.Join(left, " and ") + " left"
	} else if p.Stage != string(sampler.Finished) {
		work += ", time left unknown"
	}
	lines := []string{printable(estimate), work}
	if p.Waiting != "" {
		lines = append(lines, strings.Join(strings.Fields(printable(p.Waiting)), " "))
	}
	return lines
}

// formatEvidence rounds to the error's second digit. It is empty with no estimate.
func formatEvidence(value, spread float64) string {
	if math.IsInf(value, 0) || math.IsNaN(value) {
		return ""
	}
	return summary.Evidence{LogEvidence: summary.Number(value), LogEvidenceError: summary.Number(spread)}.Quoted()
}

func formatTime(t time.Duration) string {
	if t >= time.Hour {
		return strings.TrimSuffix(t.Round(time.Minute).String(), "0s")
	}
	return t.Round(time.Second).String()
}

func grouped(n uint64) string { return humanize.Comma(int64(n)) }

// truncate cuts text to a width in columns, if that is known.
func truncate(text string, width int) string {
	if width <= 0 || uniseg.StringWidth(text) <= width {
		return text
	}
	for letters := uniseg.NewGraphemes(text); letters.Next(); {
		width -= letters.Width()
		if width < 1 {
			end, _ := letters.Positions()
			return text[:end] + "…"
		}
	}
	return text
}

// printable keeps a worker's or a server's text from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

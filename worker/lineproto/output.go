package lineproto

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/worker"
	"github.com/nestling/nestling/worker/packed"
)

var (
	errSurplus  = errors.New("the program gave more answers than it had requests")
	errEarly    = errors.New("the program answered before it had read a whole point")
	errLongLine = fmt.Errorf("the program printed a line of more than %d bytes; end lines with a newline, or print to standard error", MaxLineBytes)
)

// output is what one process has printed so far.
type output struct {
	changed chan struct{} // Something that a call waits for has happened.

	mu      sync.Mutex
	log     io.Writer
	buffer  [32 << 10]byte
	partial []byte // A line whose end has yet to come.
	chatter []byte // Gathered, so that the log gets one write for each read.
	tail    tail

	params   []string
	identity string
	ready    bool
	packed   bool
	exact    bool           // It vouches for one answer to each request.
	frame    *packed.Answer // The latest.

	batch    *pb.EvaluateResponse
	derived  int
	slopes   int       // The length of a gradient, or 0 if none is wanted.
	points   int       // Of the batch, if gradients are wanted.
	badSlope error     // Of the answer that comes next.
	expected int       // Answers that the requests written so far call for.
	answers  int       // Over the life of the process.
	progress time.Time // When the call under way began.
	failure  string    // The message of its last @error.
	broken   error
}

// read takes one chunk from a pipe that does not block. Reading under the mutex
// means that whoever finds the pipe empty has also seen all that was in it.
func (o *output) read(fd uintptr, isStdout bool) (n int, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for n, err = syscall.Read(int(fd), o.buffer[:]); errors.Is(err, syscall.EINTR); {
		n, err = syscall.Read(int(fd), o.buffer[:])
	}
	switch {
	case n <= 0:
	case isStdout:
		o.consume(o.buffer[:n])
	default:
		o.record(o.buffer[:n])
	}
	return n, err
}

// follow reads a pipe until it ends or is closed.
func (o *output) follow(pipe *os.File, isStdout bool) {
	conn, err := pipe.SyscallConn()
	for n := 1; err == nil && n > 0; {
		err = conn.Read(func(fd uintptr) bool {
			var readErr error
			n, readErr = o.read(fd, isStdout)
			return !errors.Is(readErr, syscall.EAGAIN)
		})
	}
}

// catchUp reads what is in a pipe now, which is at most a pipe's largest size.
func (o *output) catchUp(pipe *os.File, isStdout bool) {
	conn, err := pipe.SyscallConn()
	for n, left := 1, 1<<20; err == nil && n > 0 && left > 0; left -= n {
		err = conn.Control(func(fd uintptr) { n, _ = o.read(fd, isStdout) })
	}
}

func (o *output) record(text []byte) {
	if len(text) > 0 {
		o.tail.add(text)
		_, _ = o.log.Write(text) // A run does not depend on its logs.
	}
}

// consume takes the next bytes of standard output.
func (o *output) consume(chunk []byte) {
	answers, hadReady := o.answers, o.ready
	for len(chunk) > 0 && o.broken == nil {
		if o.packed {
			o.consumePacked(chunk)
			break
		}
		line, rest, whole := bytes.Cut(chunk, []byte("\n"))
		if len(o.partial)+len(line) > MaxLineBytes {
			o.broken, o.partial = errLongLine, nil
			break
		}
		if !whole || len(o.partial) > 0 {
			o.partial = append(o.partial, line...)
			line = o.partial
		}
		if whole {
			o.line(line)
			o.partial = o.partial[:0]
		}
		chunk = rest
	}
	o.record(o.chatter)
	o.chatter = o.chatter[:0]
	if o.answers > answers || o.ready != hadReady {
		o.progress = time.Now()
	}
	if o.answers > answers && o.answers == o.expected || o.broken != nil || o.ready != hadReady {
		select {
		case o.changed <- struct{}{}:
		default:
		}
	}
}

func (o *output) line(line []byte) {
	before, mark, after := findMarker(line, o.answers > 0)
	if mark == chatter || len(bytes.TrimSpace(before)) > 0 {
		o.chatter = append(append(o.chatter, before...), '\n')
	}
	switch mark {
	case chatter:
	case markGradient:
		if _, next, _ := findMarker(after, true); next == markLogLike { // No other answer will come.
			o.answer(markError, []byte(errSharedLine.Error()))
		} else if o.slopes > 0 && o.answers < o.expected {
			o.badSlope = parseGradient(after, worker.GradientAt(o.batch, len(o.batch.LogLikes), o.points, o.slopes))
		}
	case markParams:
		o.params = strings.Fields(strings.ToValidUTF8(string(after), "?"))
	case markID:
		o.identity = worker.Printable(string(after))
	case markPacked:
		o.packed, o.ready = true, true
	case markExact:
		o.exact = true
	case markReady:
		o.ready = true
	default:
		o.answer(mark, after)
	}
}

func (o *output) answer(mark marker, text []byte) {
	if o.answers == o.expected {
		o.broken = errSurplus
		return
	}
	o.answers++
	index, logLike, message := len(o.batch.LogLikes), math.NaN(), ""
	if mark == markError {
		message = worker.Printable(strings.TrimPrefix(string(text), ":"))
		if message == "" {
			message = "the program answered @error"
		}
		o.failure = message
	} else if value, err := parseAnswer(text, o.batch.Derived[index*o.derived:][:o.derived]); err != nil || o.badSlope != nil {
		message = cmp.Or(err, o.badSlope).Error()
	} else if logLike = value; math.IsNaN(value) || math.IsInf(value, 1) {
		message = fmt.Sprintf("the likelihood returned %v", value)
	}
	o.batch.LogLikes, o.badSlope = append(o.batch.LogLikes, logLike), nil
	if message != "" {
		o.batch.Errors = append(o.batch.Errors, &pb.PointError{Index: uint32(index), Message: message})
	}
}

// answered reports whether the program has given just the answers that it was asked for.
func (o *output) answered() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.answers == o.expected && o.broken == nil
}

func (o *output) owes() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.answers < o.expected
}

// lastWords includes a line that was never ended.
func (o *output) lastWords() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.record(o.partial)
	o.partial = nil
	return o.tail.quote()
}

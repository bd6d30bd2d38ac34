package program

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/nestling/nestling/internal/child"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/worker"
	"github.com/nestling/nestling/worker/lineproto"
)

// MaxOutputBytes is the most that is read of each stream, and of the output file.
const MaxOutputBytes = 64 << 20

// The files of a scratch folder that take the program's two streams.
const stdoutFile, stderrFile = "nestling.stdout", "nestling.stderr"

// call is one run of the program.
type call struct {
	*Runner
	point   []float64
	timeout time.Duration
	folder  string
}

// perform gives ln L. It keeps the folder if the point is to blame for an error.
func (c *call) perform(ctx context.Context, derived []float64) (logLike float64, err error) {
	if c.folder, err = c.scratch.newFolder(); err != nil {
		return 0, c.cannotStart(err)
	}
	defer os.RemoveAll(c.folder)
	status, err := c.run(ctx)
	if changed := c.recipe.checkShared(); changed != nil {
		return 0, fault{pb.Fault_KIND_REFUSED, changed}
	}
	if err == nil {
		logLike, err = c.read(status, derived)
	}
	if f, ok := errors.AsType[fault](err); err == nil || ctx.Err() != nil || ok && f.kind != pb.Fault_KIND_CRASHED {
		return logLike, err
	}
	words := lineproto.LastWords(append(lastBytes(c.path(stdoutFile)), lastBytes(c.path(stderrFile))...))
	return 0, fmt.Errorf("%w%s%s", err, c.keep(), words)
}

func (c *call) path(name string) string { return filepath.Join(c.folder, name) }

// cannotStart blames no point. A program that has run before may do so again, when
// there is room on the disk, say.
func (c *call) cannotStart(cause error) error {
	if c.started.Load() {
		return fault{pb.Fault_KIND_INTERRUPTED, fmt.Errorf("cannot start the program: %w", cause)}
	}
	return fault{pb.Fault_KIND_REFUSED, fmt.Errorf("cannot start the program: %w; if it is a script, check its #! line", cause)}
}

// furnish writes through a Root, which follows no link out to the user's files.
func (c *call) furnish(folder *os.Root) error {
	r := c.recipe
	var errs []error
	place := func(name string) { errs = append(errs, folder.MkdirAll(filepath.Dir(name), 0o777)) }
	for name, target := range r.links {
		place(name)
		errs = append(errs, folder.Symlink(target, name))
	}
	if r.Output != "" {
		place(r.Output)
	}
	if r.Template != "" {
		place(r.File)
		errs = append(errs, folder.WriteFile(r.File, []byte(r.template.fill(c.point)), 0o666))
	}
	return errors.Join(errs...)
}

func (c *call) start() (*child.Process, error) {
	folder, err := os.OpenRoot(c.folder)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	if err := c.furnish(folder); err != nil {
		return nil, err
	}
	var words []string
	for _, word := range c.recipe.words {
		words = append(words, word.fill(c.point))
	}
	input := os.DevNull
	if c.recipe.piped {
		input = c.path(c.recipe.File)
	}
	stdin, err := os.Open(input)
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	var streams [2]*os.File
	for i, name := range []string{stdoutFile, stderrFile} {
		if streams[i], err = folder.Create(name); err != nil {
			return nil, err
		}
		defer streams[i].Close()
	}
	program := exec.Command(words[0], words[1:]...)
	program.Dir, program.Stdin, program.Stdout, program.Stderr = c.folder, stdin, streams[0], streams[1]
	return child.Start(program)
}

// run returns once the program and its children are gone.
func (c *call) run(ctx context.Context) (status child.Status, err error) {
	process, err := c.start()
	if err != nil {
		return status, c.cannotStart(err)
	}
	c.started.Store(true)
	ended := make(chan child.Status, 1)
	go func() { ended <- process.Wait() }()
	var expired <-chan time.Time
	if c.timeout > 0 {
		expired = time.After(c.timeout)
	}
	select {
	case status = <-ended:
		return status, nil
	case <-expired:
		err = fault{pb.Fault_KIND_CRASHED, fmt.Errorf("the call took longer than the timeout of %v", c.timeout)}
	case <-ctx.Done():
		err = ctx.Err()
	}
	process.Kill()
	select {
	case <-ended:
	case <-time.After(time.Second): // It is stuck in the kernel, as on a dead file server.
	}
	return status, err
}

// read interprets what a program that has ended left behind.
func (c *call) read(status child.Status, derived []float64) (float64, error) {
	if ending := fmt.Errorf("the program %v", status); status.Preempted() {
		return 0, fault{pb.Fault_KIND_INTERRUPTED, ending}
	} else if status.Signal() != 0 {
		return 0, fault{pb.Fault_KIND_CRASHED, ending}
	}
	r := c.recipe
	stdout, errOut := c.text(stdoutFile)
	stderr, errErr := c.text(stderrFile)
	texts, unread := [][]byte{stdout, stderr}, errors.Join(errOut, errErr)
	answering := texts
	if r.Output != "" {
		var output []byte
		output, unread = c.text(r.Output)
		texts, answering = [][]byte{output, stdout, stderr}, [][]byte{output}
	}
	switch {
	case r.rejects(texts):
		return math.Inf(-1), nil
	case !status.Success():
		return 0, fmt.Errorf("the program %v", status)
	case unread != nil:
		return 0, unread
	}
	logLike, err := r.logLike(answering)
	if err != nil || logLike <= -logZero {
		return logLike, err
	}
	return logLike, r.fillDerived(derived, texts)
}

func (c *call) text(name string) ([]byte, error) {
	switch info, err := os.Stat(c.path(name)); {
	case err != nil || !info.Mode().IsRegular():
		return nil, fmt.Errorf("the program left no file %s in its working folder", name)
	case info.Size() > MaxOutputBytes:
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB; make the program write less", name, MaxOutputBytes>>20)
	}
	data, err := os.ReadFile(c.path(name))
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), err
}

// lastBytes gives as much of the end of a file as a message can hold.
func lastBytes(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	_, _ = file.Seek(-worker.MaxMessageBytes, io.SeekEnd) // A shorter file is read from its start.
	data, _ := io.ReadAll(io.LimitReader(file, worker.MaxMessageBytes))
	return data
}

// keep saves the folder from removal, and says where it is.
func (c *call) keep() string {
	if c.kept.Add(1) > MaxKept {
		return ""
	}
	path, err := c.scratch.keep(c.folder)
	if err != nil {
		return ""
	}
	return "; its folder is " + path
}

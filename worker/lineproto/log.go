package lineproto

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/nestling/nestling/worker"
)

const (
	// maxLogBytes bounds a log, and the one older log that is kept.
	maxLogBytes = 4 << 20
	tailBytes   = 4 << 10
	tailLines   = 40
	// logHeading marks a log as nestling's. No other file is added to or replaced.
	logHeading = "# The output of a likelihood, kept by nestling\n"
)

// logFile is created on the first write. A log that cannot be written is no
// reason to stop a run, so it drops what it cannot keep.
type logFile struct {
	stem string // The path, less ".log".
	path string
	file *os.File
	size int64
}

func (l *logFile) Write(text []byte) (int, error) {
	if l.file == nil {
		l.open()
	}
	if l.file != nil && l.size+int64(len(text)) > maxLogBytes {
		l.close()
		if !freeForLog(l.path) || os.Rename(l.path, l.path+".1") == nil {
			l.open()
		}
	}
	if l.file != nil {
		n, _ := l.file.Write(text)
		l.size += int64(n)
	}
	return len(text), nil
}

func (l *logFile) open() {
	if os.MkdirAll(filepath.Dir(l.stem), 0o777) != nil {
		return
	}
	l.path = l.stem + ".log"
	for n := 2; !freeForLog(l.path); n++ {
		l.path = fmt.Sprintf("%s-%d.log", l.stem, n)
	}
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return
	}
	l.file, l.size = file, 0
	if info, err := file.Stat(); err == nil {
		l.size = info.Size()
	}
	if l.size == 0 {
		n, _ := file.WriteString(logHeading)
		l.size = int64(n)
	}
}

// freeForLog reports whether a log and its older part would harm nobody's file.
func freeForLog(path string) bool { return !foreign(path) && !foreign(path+".1") }

func foreign(path string) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return err == nil
	}
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	heading := make([]byte, len(logHeading))
	_, err = io.ReadFull(file, heading)
	return err != nil || string(heading) != logHeading
}

func (l *logFile) close() {
	if l.file != nil {
		l.file.Close()
		l.file = nil
	}
}

// tail is the end of what a program has printed.
type tail []byte

func (t *tail) add(text []byte) {
	*t = append(*t, text[max(0, len(text)-tailBytes):]...)
	if len(*t) > 2*tailBytes {
		*t = append((*t)[:0], (*t)[len(*t)-tailBytes:]...)
	}
}

// quote gives the last lines as the end of a message.
func (t tail) quote() string {
	lines := bytes.Split(bytes.TrimSpace(t[max(0, len(t)-tailBytes):]), []byte("\n"))
	text := worker.Printable(string(bytes.Join(lines[max(0, len(lines)-tailLines):], []byte("\n"))))
	if text == "" {
		return ""
	}
	return "; its last output was:\n" + text
}

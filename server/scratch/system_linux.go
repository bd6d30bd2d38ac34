package scratch

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// mostResident is how many bytes of mapped files the process may have at hand.
const mostResident = 128 << 20

func claim(f *os.File, from, to int) error {
	for {
		switch err := unix.Fallocate(int(f.Fd()), 0, int64(from), int64(to-from)); {
		case errors.Is(err, errors.ErrUnsupported):
			return fill(f, from, to)
		case !errors.Is(err, unix.EINTR):
			return err
		}
	}
}

// InMemory reports whether a folder's files take memory, as those of tmpfs do.
func InMemory(dir string) bool {
	var stat unix.Statfs_t
	return unix.Statfs(dir, &stat) == nil && stat.Type == unix.TMPFS_MAGIC
}

// trim hands the pages back to the system's cache, from which any use fetches them again.
// Linux would do so only when short of memory, and batch systems kill a job by its resident size.
func (all *files) trim() {
	if bytes, err := resident(); err == nil && bytes < mostResident {
		return
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, f := range all.list {
		for _, mapping := range f.mappings {
			_ = unix.Madvise(mapping, unix.MADV_DONTNEED) // A shared mapping loses nothing by it.
		}
	}
}

// resident is the bytes of files that the process has at hand.
func resident() (int, error) {
	text, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return 0, err
	}
	var size, all, shared int
	_, err = fmt.Sscan(string(text), &size, &all, &shared)
	return shared * os.Getpagesize(), err
}

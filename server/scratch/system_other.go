//go:build !linux

package scratch

import "os"

func claim(f *os.File, from, to int) error { return fill(f, from, to) }

// InMemory is false, since macOS has its temporary files on disk.
func InMemory(string) bool { return false }

// trim has nothing to do, since macOS does not count the pages of a file as the process's memory.
func (*files) trim() {}

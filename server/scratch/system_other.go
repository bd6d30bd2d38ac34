//go:build !linux

package scratch

import "os"

func claim(f *os.File, from, to int) error { return fill(f, from, to) }

// trim has nothing to do, since macOS does not count the pages of a file as the process's memory.
func (*files) trim() {}

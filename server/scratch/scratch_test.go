package scratch

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"github.com/nestling/nestling/server/disk"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestViewsOutlastGrowthAndNoFileShows(t *testing.T) {
	dir := t.TempDir()
	arrays, err := New(dir, 2)
	must(t, err)
	defer arrays.Close()
	values, none := []float64{0, 1}, []float64(nil)
	var views [][]float64
	for capacity := 10; capacity <= 1e6; capacity *= 10 {
		must(t, arrays.Grow([]*[]float64{&values, &none}, []int{capacity, 0}))
		views = append(views, values)
		for len(values) <= capacity { // The last one moves the slice to the heap.
			values = append(values, float64(len(values)))
		}
	}
	for _, view := range append(views, values) {
		for i, value := range view {
			if value != float64(i) {
				t.Fatalf("a view of %d numbers has %v at %d", len(view), value, i)
			}
		}
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("the folder has %v", left)
	}
}

func TestLackOfSpaceChangesNoSlice(t *testing.T) {
	arrays, err := New(t.TempDir(), 2)
	must(t, err)
	defer arrays.Close()
	small, large := []float64{1}, []float64{2}
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 4096, Max: limit.Max}))
	err = arrays.Grow([]*[]float64{&small, &large}, []int{100, 1000})
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	if !disk.IsFull(err) {
		t.Errorf("the error is %v", err)
	}
	if cap(small) != 1 || !slices.Equal(large, []float64{2}) {
		t.Errorf("the slices are %v, with room for %d, and %v", small, cap(small), large)
	}
}

func TestFillKeepsWhatIsBeforeIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte("abc"), 0o600))
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	must(t, err)
	defer f.Close()
	must(t, fill(f, 3, 100_000))
	if data, _ := os.ReadFile(path); len(data) != 100_000 || string(data[:4]) != "abc\x00" {
		t.Errorf("the file has %d bytes, and begins with %.4q", len(data), data)
	}
}

func TestUnreachableArraysAreClosed(t *testing.T) {
	arrays, err := New(t.TempDir(), 1)
	must(t, err)
	closed := arrays.files.closed
	runtime.GC()
	<-closed
}

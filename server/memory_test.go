package server

import (
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/server/store"
)

func TestScratchFilesDoNotChangeTheRun(t *testing.T) {
	b, options := newBench(t, 2), Options{Parallel: 24}
	want := b.run(t.Context(), t.TempDir(), options)

	defer func(was int) { store.LargestInMemory = was }(store.LargestInMemory)
	store.LargestInMemory = 4096
	dir := t.TempDir()
	b.run(t.Context(), dir, options, "max_calls: 1000")
	resumed := b.run(t.Context(), dir, options)
	read, err := Inspect(t.Context(), dir)
	must(t, err)
	for _, got := range []report.Run{resumed, read} {
		if !slices.Equal(got.History.Points, want.History.Points) || !reflect.DeepEqual(got.Result.Samples, want.Result.Samples) {
			t.Errorf("ln Z is %v after %d calls, want %v after %d", got.Result.Evidence, got.Calls, want.Result.Evidence, want.Calls)
		}
		b.checkPairs(got)
	}
	if maps, err := os.ReadFile("/proc/self/maps"); err == nil && !strings.Contains(string(maps), filepath.Base(dir)+"/.nestling-scratch-") {
		t.Error("no scratch file is mapped")
	}
	runtime.KeepAlive(read)
}

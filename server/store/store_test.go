package store

import (
	"bytes"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func create(t testing.TB, shape Shape) (*Store, string) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "a run? #1 100%")
	s, err := Open(t.Context(), dir)
	must(t, err)
	must(t, s.Create(shape, []byte("first"), Snapshot{State: []byte("start")}))
	return s, dir
}

func answer(number int) Evaluation {
	x := float64(number)
	return Evaluation{Number: number, Point: []float64{x, x + 0.5}, LogLike: -x, Derived: []float64{2 * x}}
}

func TestRunIsRebuiltAroundItsSnapshot(t *testing.T) {
	s, dir := create(t, Shape{2, 1})
	s.SetWindow(WindowChange{0, 4, 1})
	s.Append(answer(2), answer(0), Evaluation{Number: 1, Point: answer(1).Point, LogLike: math.NaN(), Message: "boom"}, answer(4))
	must(t, s.Save(Checkpoint{
		Snapshot: Snapshot{State: []byte("later"), Told: 3, Pending: []float64{3, 3.5, 4, 4.5}, Window: 4},
		Manifest: []byte("second"),
	}))
	s.SetWindow(WindowChange{9, 6, 2})
	s.Append(answer(6), answer(1))
	s.SetTally(Tally{Sent: 7, Repeated: 2})
	must(t, s.Close())

	run, err := Read(t.Context(), dir)
	must(t, err)
	for name, ok := range map[string]bool{
		"manifest": string(run.Manifest) == "second",
		"snapshot": string(run.Snapshot.State) == "later" && run.Snapshot.Window == 4,
		"points":   slices.Equal(run.History.Points, []float64{0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5}),
		"values":   run.History.Told() == 3 && math.IsNaN(run.History.LogLikes[1]) && run.History.LogLikes[2] == -2,
		"derived":  math.IsNaN(run.History.Derived[1]) && run.History.Derived[2] == 4,
		"message":  run.Messages.Of(1) == "boom",
		"ahead":    len(run.Ahead) == 2 && run.Ahead[4].LogLike == -4 && slices.Equal(run.Ahead[6].Point, answer(6).Point),
		"retried":  len(run.Retried) == 1 && run.Retried[0].LogLike == -1,
		"windows":  slices.Equal(run.Windows, []WindowChange{{9, 6, 2}}),
		"tally":    run.Tally == Tally{Sent: 7, Repeated: 2},
	} {
		if !ok {
			t.Errorf("wrong %s in %+v", name, run)
		}
	}
}

func TestAbandonVoidsOnlyEarlierRecords(t *testing.T) {
	s, dir := create(t, Shape{2, 1})
	s.Append(answer(0), answer(1), answer(2))
	must(t, s.Save(Checkpoint{Snapshot: Snapshot{State: []byte("x")}, Abandon: true, AbandonFrom: 1}))
	s.Append(answer(2))
	must(t, s.Close())
	run, err := Read(t.Context(), dir)
	must(t, err)
	if _, kept := run.Ahead[1]; kept || len(run.Ahead) != 2 {
		t.Errorf("ahead = %v, want points 0 and 2", run.Ahead)
	}
}

func TestSecondWriterIsRefused(t *testing.T) {
	s, dir := create(t, Shape{2, 1})
	if _, err := Open(t.Context(), dir); !errors.Is(err, ErrLocked) || !Busy(dir) {
		t.Errorf("second Open: %v, busy = %v", err, Busy(dir))
	}
	must(t, s.Close())
	if Busy(dir) {
		t.Error("the folder is busy after Close")
	}
}

func TestReadersSeeWholeRunsWhileItIsWritten(t *testing.T) {
	s, dir := create(t, Shape{2, 1})
	var readers sync.WaitGroup
	readers.Go(func() {
		for range 20 {
			run, err := Read(t.Context(), dir)
			if err != nil {
				t.Error(err)
				return
			}
			if told := run.History.Told(); told > 0 && run.History.LogLikes[told-1] != float64(1-told) {
				t.Errorf("point %d has the value %v", told-1, run.History.LogLikes[told-1])
			}
		}
	})
	for number := range 20 {
		s.Append(answer(number))
		must(t, s.Save(Checkpoint{Snapshot: Snapshot{State: []byte("x"), Told: number + 1}}))
	}
	readers.Wait()
	var snapshots int
	must(t, s.db.QueryRow(`SELECT count(*) FROM snapshots`).Scan(&snapshots))
	if snapshots != 2 {
		t.Errorf("%d snapshots are kept, want 2", snapshots)
	}
	must(t, s.Close())
}

func TestDamageIsReportedAndLeftAlone(t *testing.T) {
	s, dir := create(t, Shape{2, 1})
	for number := range 40_000 { // More than one row of the log.
		s.Append(answer(number))
	}
	must(t, s.Save(Checkpoint{Snapshot: Snapshot{State: []byte("x"), Told: 40_000}}))
	must(t, s.Close())
	_, err := Read(t.Context(), dir)
	must(t, err)
	path := filepath.Join(dir, FileName)
	whole, err := os.ReadFile(path)
	must(t, err)
	flipped := slices.Clone(whole)
	flipped[len(whole)/2+100] ^= 1
	for name, content := range map[string][]byte{
		"empty": {}, "header only": whole[:100], "half": whole[:len(whole)/2], "last page": whole[:len(whole)-4096],
		"one bit": flipped, "text": []byte(strings.Repeat("not a database\n", 100)),
	} {
		must(t, os.WriteFile(path, content, 0o666))
		if _, err := Read(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("%s: error = %v", name, err)
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(after, content) {
			t.Errorf("%s: the file was changed", name)
		}
	}
}

func TestOlderSnapshotStandsInForADamagedOne(t *testing.T) {
	s, dir := create(t, Shape{2, 1})
	s.Append(answer(0))
	must(t, s.Save(Checkpoint{Snapshot: Snapshot{State: []byte("later"), Told: 1}}))
	_, err := s.db.Exec(`UPDATE snapshots SET state = x'00' WHERE told = 1`)
	must(t, errors.Join(err, s.Close()))
	run, err := Read(t.Context(), dir)
	must(t, err)
	if string(run.Snapshot.State) != "start" || len(run.Ahead) != 1 {
		t.Errorf("run = %+v", run)
	}
}

func TestCommitThatWasCutShortIsUndone(t *testing.T) {
	s, dir := create(t, Shape{2, 1})
	s.Append(answer(0))
	must(t, s.Flush())
	// A change too large for SQLite's cache reaches the file before its commit. A
	// copy of the folder at that moment is what a kill would leave.
	tx, err := s.db.Begin()
	must(t, err)
	_, err = tx.Exec(`UPDATE log SET records = zeroblob(8000000)`)
	must(t, err)
	killed := t.TempDir()
	must(t, os.CopyFS(killed, os.DirFS(dir)))
	must(t, errors.Join(tx.Rollback(), s.Close()))
	if info, err := os.Stat(filepath.Join(killed, FileName)); err != nil || info.Size() < 1e6 {
		t.Fatalf("the unfinished change has not reached the file (%v)", err)
	}
	run, err := Read(t.Context(), killed)
	must(t, err)
	if len(run.Ahead) != 1 {
		t.Errorf("ahead = %v, want the one committed answer", run.Ahead)
	}
}

func TestOtherFormatIsRefused(t *testing.T) {
	s, dir := create(t, Shape{2, 1})
	_, err := s.db.Exec(`PRAGMA user_version = 99`)
	must(t, errors.Join(err, s.Close()))
	if _, err := Read(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "format version 99") {
		t.Errorf("error = %v", err)
	}
}

func BenchmarkAppend(b *testing.B) {
	s, _ := create(b, Shape{Dimensions: 8})
	e := Evaluation{Point: make([]float64, 8)}
	for e.Number = range b.N {
		s.Append(e)
	}
	must(b, s.Close())
}

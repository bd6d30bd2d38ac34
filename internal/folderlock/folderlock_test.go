package folderlock

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func acquire(t *testing.T, path string) *Lock {
	t.Helper()
	lock, err := Acquire(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	return lock
}

// onAnotherHost holds a lock as a host does whose kernel locks nobody else sees.
func onAnotherHost(t *testing.T, path string) *Lock {
	t.Helper()
	defer func(host func() string) { thisHost = host }(thisHost)
	thisHost = func() string { return "node7@0a1b2c3d" }
	lock := acquire(t, path)
	if err := lock.kernel.Unlock(); err != nil {
		t.Fatal(err)
	}
	return lock
}

func setTerm(t *testing.T, newTerm, newRenewal time.Duration) string {
	oldTerm, oldRenewal := term, renewal
	t.Cleanup(func() { term, renewal = oldTerm, oldRenewal })
	term, renewal = newTerm, newRenewal
	return filepath.Join(t.TempDir(), "run.lock")
}

func TestLivingHolderOnAnotherHostKeepsTheFolder(t *testing.T) {
	path := setTerm(t, time.Hour, 10*time.Millisecond)
	holder := onAnotherHost(t, path)
	if _, err := Acquire(t.Context(), path); !errors.Is(err, ErrHeld) || !strings.Contains(err.Error(), "node7") {
		t.Errorf("got %v, want the holder's host", err)
	}
	if got := Inspect(path); got != (State{Held: true, Unseen: true}) {
		t.Errorf("state = %+v", got)
	}
	if err := errors.Join(holder.Renew(), holder.Close(), acquire(t, path).Close()); err != nil {
		t.Error(err)
	}
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 || Inspect(path).Held {
		t.Errorf("left behind: %v", entries)
	}
}

func TestSilentHolderLosesTheFolderAndLearnsOfIt(t *testing.T) {
	path := setTerm(t, 50*time.Millisecond, 10*time.Millisecond)
	suspended := onAnotherHost(t, path)
	suspended.stop()
	suspended.renewer.Wait()
	defer acquire(t, path).Close()
	if err := suspended.Renew(); !errors.Is(err, ErrLost) {
		t.Errorf("got %v, want ErrLost", err)
	}
}

func TestCrashOnThisHostCostsNoWait(t *testing.T) {
	path := setTerm(t, time.Hour, time.Hour)
	crashed := acquire(t, path)
	defer crashed.Close()
	if _, err := Acquire(t.Context(), path); !errors.Is(err, ErrHeld) {
		t.Errorf("got %v, want ErrHeld", err)
	}
	if err := crashed.kernel.Unlock(); err != nil || Inspect(path).Held {
		t.Fatalf("the lock outlived its process (%v)", err)
	}
	acquire(t, path).Close()
}

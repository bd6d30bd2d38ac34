package program

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
)

const runningPrefix, failedPrefix, claimSuffix = "call-", "failed-", ".nestling-claim"

// scratch is the folder that holds the calls' folders. It may also hold the user's
// files, or be shared with other runs. So a Runner names its folders by a random id,
// and removes no others but those of a Runner that was killed in the same place.
type scratch struct {
	path, id string
	made     bool // The folder did not exist before.
	// claim is a file named by the id, which is locked while the Runner lives.
	claim *flock.Flock
}

// openScratch makes a temporary folder if the path is empty.
func openScratch(path string) (s *scratch, err error) {
	_, absent := os.Lstat(path)
	s = &scratch{id: strings.ToLower(rand.Text()[:12]), made: absent != nil}
	if path == "" {
		path, err = os.MkdirTemp("", "nestling-scratch-")
	} else {
		err = os.MkdirAll(path, 0o777)
	}
	if err == nil {
		s.path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, err
	}
	// A lock may hold on one host only, so it says nothing of another's Runners.
	host, _ := os.Hostname()
	place := fmt.Sprintf("%s:%s\n", host, s.path)
	s.sweep(place)
	s.claim = s.claimOf(s.id, os.O_CREATE)
	if locked, _ := s.claim.TryLock(); !locked {
		place = "" // Nobody could tell whether this Runner lives, so nobody may sweep up after it.
	}
	return s, os.WriteFile(s.claim.Path(), []byte(place), 0o666)
}

func (s *scratch) claimOf(id string, flag int) *flock.Flock {
	return flock.New(filepath.Join(s.path, id+claimSuffix), flock.SetFlag(flag|os.O_RDWR), flock.SetPermissions(0o666))
}

// sweep removes the folders of the calls that were under way when a Runner was killed.
func (s *scratch) sweep(place string) {
	entries, _ := os.ReadDir(s.path) // What cannot be listed stays.
	for _, entry := range entries {
		id, isClaim := strings.CutSuffix(entry.Name(), claimSuffix)
		if !isClaim {
			continue
		}
		claim := s.claimOf(id, 0)
		if claimed, _ := os.ReadFile(claim.Path()); string(claimed) != place {
			continue
		}
		if abandoned, _ := claim.TryLock(); !abandoned {
			continue
		}
		for _, left := range entries {
			if strings.HasPrefix(left.Name(), runningPrefix+id+"-") {
				os.RemoveAll(filepath.Join(s.path, left.Name()))
			}
		}
		release(claim)
	}
}

func release(claim *flock.Flock) {
	claim.Close() // First, or NFS would keep the open file under another name.
	os.Remove(claim.Path())
}

func (s *scratch) newFolder() (string, error) { return os.MkdirTemp(s.path, runningPrefix+s.id+"-") }

// keep gives a call's folder a name under which it is never removed.
func (s *scratch) keep(folder string) (string, error) {
	path := filepath.Join(s.path, failedPrefix+strings.TrimPrefix(filepath.Base(folder), runningPrefix))
	return path, os.Rename(folder, path)
}

func (s *scratch) close() {
	release(s.claim)
	if s.made {
		_ = syscall.Rmdir(s.path) // It stays unless it is empty.
	}
}

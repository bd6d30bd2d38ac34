package service

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/nestling/nestling/internal/atomicfile"
)

const (
	noticesFile = "run.messages.json"
	noticesKept = 100
)

// notice keeps a message for the user, on disk too, so that it outlasts a restart.
func (r *run) notice(message string) {
	r.log.Warn("notice", "text", message)
	r.writeMu.Lock()
	defer r.writeMu.Unlock()
	r.mu.Lock()
	if len(r.notices) >= noticesKept {
		r.mu.Unlock()
		return
	}
	r.notices = append(r.notices, message)
	all := slices.Clip(r.notices)
	r.mu.Unlock()
	data, _ := json.Marshal(all) // Strings always encode.
	r.logNoticesError(atomicfile.WriteString(filepath.Join(r.dir, noticesFile), string(data)))
}

func (r *run) loadNotices() {
	data, err := os.ReadFile(filepath.Join(r.dir, noticesFile))
	if err == nil {
		err = json.Unmarshal(data, &r.notices)
	}
	r.logNoticesError(err)
}

// clearNotices is for a client's resume, after which the old ones would mislead.
func (r *run) clearNotices() {
	r.mu.Lock()
	r.notices = nil
	r.mu.Unlock()
	r.logNoticesError(os.Remove(filepath.Join(r.dir, noticesFile)))
}

// logNoticesError lets the run go on, since the service's log has its messages too.
func (r *run) logNoticesError(err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.log.Warn("cannot keep the run's messages", "error", err)
	}
}

package service

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/nestling/nestling/internal/atomicfile"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/server"
	"github.com/nestling/nestling/server/disk"
)

const recordFile = "service.json"

// settings are what a client asks for.
type settings struct {
	RunFile     string `json:"run_file"`
	Parallel    int    `json:"parallel,omitempty"`
	RetryFailed bool   `json:"retry_failed,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
}

// unnamed is the same for settings that differ only in the run's name.
func (s settings) unnamed() settings {
	if file, err := runfile.Parse([]byte(s.RunFile), "run file"); err == nil {
		file.Name = ""
		if text, err := json.Marshal(file); err == nil {
			s.RunFile = string(text)
		}
	}
	return s
}

// record is what the service keeps of a run beside its store.
type record struct {
	settings
	Name    string    `json:"name,omitempty"`
	Owner   string    `json:"owner"`
	Created time.Time `json:"created"`
	Ended   time.Time `json:"ended,omitzero"`

	Pool string `json:"pool"`
	// Bound is set once the run has taken up the pool of PoolOwner.
	Bound     bool   `json:"bound,omitempty"`
	PoolOwner string `json:"pool_owner,omitempty"`

	State State  `json:"state"`
	Error string `json:"error,omitempty"`
	// Active is set while the run is on its pool, so a start that finds it follows a crash.
	Active bool `json:"active,omitempty"`
	// Crashes counts those that were laid to the run since the run last made progress,
	// and Answers is how many the store held at the last start.
	Crashes int `json:"crashes,omitempty"`
	Answers int `json:"answers,omitempty"`

	Calls         int `json:"calls,omitempty"`
	FailedCalls   int `json:"failed_calls,omitempty"`
	ExcludedCalls int `json:"excluded_calls,omitempty"`
	// Headline is the summary without its tables, so that lists stay cheap.
	Headline *report.Summary `json:"headline,omitempty"`
}

// run is one run of the service.
type run struct {
	id, dir string
	log     *slog.Logger
	reserve *disk.Reserve

	writeMu   sync.Mutex
	unwritten *record // What the disk had no space for.

	mu      sync.Mutex
	record  record
	notices []string
	// partial is the result.json of a run that has been cancelled since the
	// service started. Its folder may hold the files of an earlier result.
	partial   string
	execution *execution // Nil unless the run is running.
}

func (s *Service) newRun(id string) *run {
	return &run{id: id, dir: filepath.Join(s.dir, id), log: s.log.With("run", id), reserve: s.reserve}
}

// holdsOthersFiles reports whether the folder of a run that is yet to be accepted
// has anything in it, which deleting the run would destroy. A refused run leaves
// only empty files.
func (r *run) holdsOthersFiles() bool {
	entries, _ := os.ReadDir(r.dir) // It is usually absent.
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		info, err := entry.Info()
		return err != nil || entry.IsDir() || info.Size() > 0
	})
}

// folderSize is the bytes of the files in a folder and below it.
func folderSize(dir string) (size uint64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				size += uint64(info.Size())
			}
		}
		return nil // A file may go while the run writes.
	})
	return size
}

func (r *run) load() error {
	data, err := os.ReadFile(filepath.Join(r.dir, recordFile))
	if err != nil {
		return err
	}
	r.loadNotices()
	return json.Unmarshal(data, &r.record)
}

// write replaces the record on disk, with the space that withSpace can find.
func (r *run) write(next record, withSpace func(func() error) error) error {
	r.writeMu.Lock()
	defer r.writeMu.Unlock()
	return r.writeLocked(next, withSpace)
}

func (r *run) writeLocked(next record, withSpace func(func() error) error) error {
	data, err := json.Marshal(next)
	if err == nil {
		err = withSpace(func() error { return atomicfile.WriteString(filepath.Join(r.dir, recordFile), string(data)) })
	}
	if err == nil {
		r.unwritten = nil
	}
	return err
}

// keep writes the record now, or if even the reserve is spent, once there is space.
func (r *run) keep(next record) error {
	r.writeMu.Lock()
	defer r.writeMu.Unlock()
	err := r.writeLocked(next, r.reserve.Spend)
	if disk.IsFull(err) {
		r.unwritten, err = &next, nil
	}
	return err
}

func (r *run) keepOrLog(next record) {
	if err := r.keep(next); err != nil {
		r.log.Error("cannot record the state of the run", "error", err)
	}
}

// catchUp writes the record that keep could not.
func (r *run) catchUp() {
	r.writeMu.Lock()
	defer r.writeMu.Unlock()
	if r.unwritten != nil {
		_ = r.writeLocked(*r.unwritten, r.reserve.Spend) // It stays for the next try.
	}
}

// remove deletes the run's folder, for good.
func (r *run) remove() error {
	r.writeMu.Lock()
	defer r.writeMu.Unlock()
	r.unwritten = nil
	return os.RemoveAll(r.dir)
}

func (r *run) state() (record, *execution) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.record, r.execution
}

// message leaves out Result.Json.
func (v RunView) message() *pb.Run {
	out := &pb.Run{
		Id: v.ID, Name: v.Name, Owner: v.Owner, State: pb.Run_State(pb.Run_State_value[string(v.State)]), Pool: v.Pool,
		CreateTime: timestamppb.New(v.Created), Error: v.Error, Notices: v.Notices, Progress: ProgressMessage(v.Progress),
	}
	if h := v.Headline; h != nil {
		out.Result = &pb.Result{Status: h.Status, LogEvidence: float64(h.LogEvidence), LogEvidenceError: float64(h.LogEvidenceError)}
	}
	return out
}

// describeFully adds Result.Json.
func (r *run) describeFully() (*pb.Run, error) {
	view := r.view()
	out := view.message()
	if out.Result == nil {
		return out, nil
	}
	if out.State == pb.Run_STATE_CANCELLED {
		r.mu.Lock()
		defer r.mu.Unlock()
		var headline strings.Builder
		err := view.Headline.WriteJSON(&headline)
		out.Result.Json = cmp.Or(r.partial, headline.String())
		return out, err
	}
	data, err := os.ReadFile(filepath.Join(r.dir, report.ResultFile))
	if err != nil {
		return nil, status.Errorf(codes.DataLoss, "%v; resume the run to write it again", err)
	}
	out.Result.Json = string(data)
	return out, nil
}

// ProgressMessage is a driver's progress as the API gives it.
func ProgressMessage(p server.Progress) *pb.Progress {
	stages := make([]*pb.Stage, len(p.Stages))
	for i, stage := range p.Stages {
		stages[i] = &pb.Stage{Name: stage.Name, Calls: uint64(stage.Calls), Left: stage.Left}
	}
	return &pb.Progress{
		Stages: stages,
		Stage:  string(p.Stage), LogEvidence: p.Evidence.LogEvidence, LogEvidenceError: p.Evidence.Error, Ess: p.ESS,
		Calls: uint64(p.Calls), FailedCalls: uint64(p.FailedCalls), Slots: uint32(p.Slots), BusySlots: uint32(p.BusySlots),
		SecondsLeft: p.TimeLeft.Seconds(), Waiting: p.Waiting, CallsLeft: uint64(max(p.CallsLeft, 0)),
	}
}

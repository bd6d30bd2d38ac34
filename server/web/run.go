package web

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/nestling/nestling/internal/auth"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/report/summary"
	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/server/service"
)

// plotFields names the field of a run's description that stands for each plot.
var plotFields = map[string]string{report.CornerFile: "corner", report.VectorsFile: "vectors"}

type runHandler = func(http.ResponseWriter, *http.Request, auth.Principal, service.RunView)

func (s *Site) withRun(next runHandler) handler {
	return func(w http.ResponseWriter, r *http.Request, viewer auth.Principal) {
		run, err := s.runs.Run(viewer, r.PathValue("id"))
		switch status.Code(err) {
		case codes.OK:
			next(w, r, viewer, run)
		case codes.NotFound:
			http.Error(w, status.Convert(err).Message(), http.StatusNotFound)
		default:
			http.Error(w, status.Convert(err).Message(), http.StatusConflict)
		}
	}
}

// keyOf tells a run from a deleted one that had its id, and perhaps another owner.
func keyOf(run service.RunView) string { return fmt.Sprintf("%s %d", run.ID, run.Created.UnixNano()) }

// describeRun gives under each of plotFields, and under "settings", a value that changes when that does.
func (s *Site) describeRun(w http.ResponseWriter, _ *http.Request, _ auth.Principal, run service.RunView) {
	files := outputsOf(run)
	fields := map[string]any{"run": rowOf(run), "trace": s.traces.of(run), "notices": append([]string{}, run.Notices...), "files": files}
	fields["settings"] = fmt.Sprintf("%x", sha256.Sum256([]byte(run.RunFile)))
	if run.State == service.Running {
		fields["stages"] = run.Progress.Stages
	}
	if run.State == service.Finished {
		if result, err := readResult(run); err != nil {
			fields["problem"] = "Cannot read result.json; resume the run to write it again."
		} else {
			fields["summary"] = abridge(result)
		}
		for _, file := range files {
			if field := plotFields[file.Path]; field != "" {
				fields[field] = run.Ended.Format(time.RFC3339Nano)
			}
		}
	} else if p := s.previews.ask(run); p != nil {
		fields["problem"], fields["summary"], fields["provisional"] = p.problem, p.summary, true
		for name := range p.plots {
			fields[plotFields[name]] = p.drawn.Format(time.RFC3339Nano)
		}
	}
	writeJSON(w, fields)
}

// sendSettings gives the run file with its defaults, as result.json's config has it.
func sendSettings(w http.ResponseWriter, _ *http.Request, _ auth.Principal, run service.RunView) {
	if file, err := runfile.Parse([]byte(run.RunFile), "run file"); err != nil {
		writeJSON(w, map[string]string{"problem": err.Error()})
	} else {
		writeJSON(w, struct {
			*runfile.File
			Seed *uint64 `json:"seed,omitempty,string"` // JavaScript would round a large one.
		}{file, file.Seed})
	}
}

func readResult(run service.RunView) (result report.Summary, err error) {
	data, err := os.ReadFile(filepath.Join(run.Folder, report.ResultFile))
	if err == nil {
		err = json.Unmarshal(data, &result)
	}
	return result, err
}

// digest is a summary with the tables that the terminal shows.
type digest struct {
	report.Summary
	Parameters   []summary.Row `json:"parameters"`
	Abridged     string        `json:"abridged,omitempty"`
	Modes        []modeRow     `json:"modes"`
	ModesOmitted string        `json:"modes_omitted,omitempty"`
	Failures     []failure     `json:"failures"`
}

// failure is a kind of failed call, with an example.
type failure struct {
	Count   int    `json:"count"`
	Number  int    `json:"number"`
	Message string `json:"message"`
	Where   string `json:"where"`
}

// abridge drops what the page does not show, since it asks again and again.
func abridge(s report.Summary) *digest {
	d := &digest{Summary: s, Failures: []failure{}}
	d.Parameters, d.Abridged = s.Rows()
	d.Modes, d.ModesOmitted = modeRows(s)
	for _, kind := range s.Kinds() {
		d.Failures = append(d.Failures, failure{kind.Count, kind.Number, kind.Message, s.Where(kind.FailedCall)})
	}
	d.Config, d.Summary.Parameters, d.Summary.Modes, d.Summary.Failures, d.FailureKinds = nil, nil, nil, nil, nil
	return d
}

func (s *Site) sendPlot(name string) runHandler {
	return func(w http.ResponseWriter, r *http.Request, _ auth.Principal, run service.RunView) {
		if run.State == service.Finished {
			sendOutput(w, r, run, name, "image/png")
		} else if p := s.previews.ask(run); p != nil && p.plots[name] != nil {
			w.Header().Set("Content-Type", "image/png")
			_, _ = w.Write(p.plots[name]) // Nobody is left to tell if it fails.
		} else {
			http.Error(w, "There is no such plot yet.", http.StatusNotFound)
		}
	}
}

type output struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
}

// outputsOf lists none until the run has finished, as they may be of an earlier result.
func outputsOf(run service.RunView) []output {
	files := []output{}
	if run.State != service.Finished {
		return files
	}
	_ = fs.WalkDir(os.DirFS(run.Folder), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && service.IsOutput(path) {
			if info, err := entry.Info(); err == nil {
				files = append(files, output{path, info.Size()})
			}
		}
		return nil // A file that cannot be read is not offered.
	})
	return files
}

func sendFile(w http.ResponseWriter, r *http.Request, _ auth.Principal, run service.RunView) {
	sendOutput(w, r, run, r.PathValue("path"), "application/octet-stream")
}

// sendOutput opens only a path that it has listed itself.
func sendOutput(w http.ResponseWriter, r *http.Request, run service.RunView, name, contentType string) {
	if !slices.ContainsFunc(outputsOf(run), func(file output) bool { return file.Path == name }) {
		http.Error(w, "The run has no such file.", http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(name)}))
	http.ServeFileFS(w, r, os.DirFS(run.Folder), name)
}

package web

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nestling/nestling/internal/auth"
	"github.com/nestling/nestling/server"
	"github.com/nestling/nestling/server/service"
)

func TestEveryRouteOfTheSiteNeedsAToken(t *testing.T) {
	security, log := auth.Options{Token: "right"}, slog.New(slog.DiscardHandler)
	keys, err := security.OpenKeyring("", log)
	if err != nil {
		t.Fatal(err)
	}
	defer keys.Close()
	s, err := Listen("127.0.0.1:0", security, keys, log)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for pattern := range s.AddSite(nil).routes() {
		method, path, _ := strings.Cut(regexp.MustCompile(`\{\w.*?\}`).ReplaceAllString(strings.TrimSuffix(pattern, "{$}"), "x"), " ")
		for _, header := range []string{"", "Bearer wrong"} {
			request, response := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
			request.Header.Set("Authorization", header)
			if s.ServeHTTP(response, request); response.Code != http.StatusUnauthorized {
				t.Errorf("%s with %q: status %d", pattern, header, response.Code)
			}
		}
	}
}

func TestTraceStaysShortAndEven(t *testing.T) {
	const last = 10_000
	var trace []point
	for calls := 1; calls <= last; calls++ {
		trace = withPoint(trace, point{Calls: calls})
	}
	if len(trace) != tracePoints || trace[0].Calls != 1 || trace[len(trace)-1].Calls != last {
		t.Fatalf("%d points, from %v to %v", len(trace), trace[0], trace[len(trace)-1])
	}
	for i := 1; i < len(trace); i++ {
		if gap := trace[i].Calls - trace[i-1].Calls; gap <= 0 || gap > 3*last/tracePoints {
			t.Errorf("a gap of %d calls at %d", gap, trace[i].Calls)
		}
	}
}

func TestOnlyWatchedRunsThatHaveMovedAreDrawn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p previews
		ask := func(id string, calls int) {
			p.ask(service.RunView{ID: id, Progress: server.Progress{Calls: calls}})
		}
		draws := func(want string) {
			t.Helper()
			w, run := p.due()
			if run.ID != want {
				t.Fatalf("it would draw %q, want %q", run.ID, want)
			} else if w != nil {
				w.latest = &preview{drawn: time.Now(), calls: run.Progress.Calls}
			}
		}
		ask("empty", 0)
		ask("a", 1)
		draws("a")
		ask("a", 2)
		draws("") // Too soon.
		time.Sleep(previewAge)
		ask("b", 1)
		draws("b") // It has none yet.
		draws("a")
		time.Sleep(previewAge)
		ask("a", 2)
		draws("") // It has not moved.
		ask("a", 3)
		time.Sleep(watchLife)
		draws("") // Nobody is looking.
		time.Sleep(previewLife)
		if draws(""); len(p.watched) > 0 {
			t.Errorf("%d previews are still kept", len(p.watched))
		}
	})
}

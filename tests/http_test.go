package tests

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// needs skips the test unless the programs are installed.
func (s site) needs(programs ...string) {
	s.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			s.Skipf("%s is not installed", program)
		}
	}
}

// webService is a service with a page, on ports of its own choosing.
type webService struct {
	*process
	grpc, url string
	client    *http.Client
}

func (s site) serveHTTP(args ...string) *webService {
	s.Helper()
	p := s.start(append([]string{"serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--data", "data"}, args...)...)
	return &webService{p, p.address(), p.awaits(`url=(\S+)\n`), http.DefaultClient}
}

// grant makes a token, and leaves it in a file of the same name.
func (w *webService) grant(name, role string) string {
	w.Helper()
	w.start("token", "create", name, "--role", role, "--data", "data", "--file", name).exits(0)
	return strings.TrimSpace(w.read(name))
}

func (w *webService) request(method, path string, header http.Header) (*http.Response, string) {
	w.Helper()
	request, err := http.NewRequestWithContext(w.Context(), method, w.url+path, nil)
	w.must(err)
	request.Header = header
	response, err := w.client.Do(request)
	w.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	w.must(err)
	return response, string(body)
}

func (w *webService) get(path, token string, want int) string {
	w.Helper()
	response, body := w.request("GET", path, http.Header{"Authorization": {"Bearer " + token}})
	if response.StatusCode != want {
		w.Fatalf("GET %s: status %d, want %d\n%.300s", path, response.StatusCode, want, body)
	}
	return body
}

// total sums the samples of a metric, over those whose labels contain a text.
func total(exposition, metric, labels string) (sum float64) {
	for _, match := range regexp.MustCompile(`(?m)^`+metric+`(\{.*\})? (\S+)$`).FindAllStringSubmatch(exposition, -1) {
		if value, err := strconv.ParseFloat(match[2], 64); err == nil && strings.Contains(match[1], labels) {
			sum += value
		}
	}
	return sum
}

func TestHTTPGivesEachTokenItsOwnAndStrangersNothing(t *testing.T) {
	s := newSite(t)
	w := s.serveHTTP()
	alice, bob, worker, metrics := w.grant("alice", "user"), w.grant("bob", "user"), w.grant("nodes", "worker"), w.grant("prometheus", "metrics")
	s.start("worker", "--server", w.grpc, "--pool", "group", "--token-file", "alice", "--", "likelihood", "mostly-failing")
	s.write("run.yaml", pooled+"  on_failure: exclude\n"+roughTarget)
	watcher := s.runRepeatably("--server", w.grpc, "--token-file", "alice")
	id, result := watcher.awaits(`watching run (\S+)`), watcher.exits(0).result()

	run := "/api/runs/" + id
	ofRun := []string{run, run + "/corner.png", run + "/files/result.json", run + "/files/getdist/chain.txt"}
	pages := append([]string{"/", "/api/runs", "/api/workers"}, ofRun...)
	for _, path := range append([]string{"/metrics", "/no-such-route", "/healthz/more"}, pages...) {
		for _, header := range []http.Header{
			{}, {"Authorization": {"Bearer wrong"}}, {"Authorization": {"Bearer "}}, {"Authorization": {alice}}, {"Cookie": {"token=" + alice}},
			{"Origin": {"https://example.org"}, "Access-Control-Request-Method": {"GET"}},
		} {
			for _, method := range []string{"GET", "HEAD", "POST", "OPTIONS"} {
				response, body := w.request(method, path+"?token="+alice, header)
				if response.StatusCode != http.StatusUnauthorized || strings.Contains(body, id) || response.Header.Get("Access-Control-Allow-Origin") != "" ||
					!strings.Contains(response.Header.Get("Content-Security-Policy"), "frame-ancestors 'none'") {
					t.Errorf("%s %s with %v: status %d, headers %v", method, path, header, response.StatusCode, response.Header)
				}
			}
		}
	}
	w.get("/healthz", "", http.StatusOK)
	for _, path := range pages {
		w.get(path, alice, http.StatusOK)
		w.get(path, worker, http.StatusForbidden)
		w.get(path, metrics, http.StatusForbidden)
	}
	for _, path := range ofRun {
		w.get(path, bob, http.StatusNotFound)
	}
	if body := w.get("/api/runs", bob, http.StatusOK) + w.get("/api/workers", bob, http.StatusOK); strings.Contains(body, id) || strings.Contains(body, "group") {
		t.Errorf("bob sees what is alice's: %s", body)
	}
	for _, name := range []string{"run.db", "service.json", "..%2f..%2ftokens.json", "getdist", "getdist%2f..%2frun.db"} {
		w.get(run+"/files/"+name, alice, http.StatusNotFound)
	}
	w.get("/api/runs?offset=-1", alice, http.StatusBadRequest)
	w.get("/metrics", alice, http.StatusForbidden)
	w.get("/metrics", worker, http.StatusForbidden)

	// The run is never scraped while it exists.
	s.start("delete", id, "--server", w.grpc).exits(0)
	exposition := w.get("/metrics", metrics, http.StatusOK)
	near(t, "calls", total(exposition, "nestling_likelihood_calls_total", `pool="group"`), float64(result.Calls), 0)
	near(t, "failed calls", total(exposition, "nestling_likelihood_calls_total", `outcome="failed"`), float64(result.FailedCalls), 0)

	s.start("token", "revoke", "alice", "--data", "data").exits(0)
	w.get("/api/runs", alice, http.StatusUnauthorized)
}

// certify makes tls/ca.pem, tls/server.pem and tls/server.key as an operator would.
func (s site) certify() {
	s.Helper()
	s.needs("openssl", "bash")
	s.startProgram(s.checkout("deploy/make-certificate"), "authority", "tls", "localhost").exits(0)
}

func (s site) trustingClient(certificates ...tls.Certificate) *http.Client {
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "localhost", Certificates: certificates}
	config.RootCAs.AppendCertsFromPEM([]byte(s.read("tls/ca.pem")))
	return &http.Client{Transport: &http.Transport{TLSClientConfig: config}}
}

func TestHTTPFollowsTheRulesOfTLS(t *testing.T) {
	s := newSite(t)
	s.start("serve", "--listen", "127.0.0.1:0", "--http", ":0", "--data", "data").exits(1, 2).says("--http", "needs TLS")
	s.certify()
	s.startProgram("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=alice", "-keyout", "alice.key", "-out", "alice.pem").exits(0)
	w := s.serveHTTP("--tls-cert", "tls/server.pem", "--tls-key", "tls/server.key", "--tls-client-ca", "alice.pem")
	token := w.grant("alice", "user")
	w.client = s.trustingClient()
	w.get("/healthz", "", http.StatusOK)
	w.get("/api/runs", token, http.StatusForbidden)
	certificate, err := tls.LoadX509KeyPair(s.path("alice.pem"), s.path("alice.key"))
	s.must(err)
	w.client = s.trustingClient(certificate)
	w.get("/api/runs", token, http.StatusOK)
	w.get("/api/runs", "wrong", http.StatusUnauthorized)
	w.url = strings.Replace(w.url, "https", "http", 1)
	w.get("/healthz", "", http.StatusBadRequest)
}

func TestLocalRunServesMetrics(t *testing.T) {
	s := newSite(t)
	s.describe(box, "-sleep 1ms gauss", "target: {ess: 1000000}")
	s.write("token", "the-token-of-this-run")
	p := s.run("--metrics", "127.0.0.1:0", "--token-file", "token", "--workers", "2")
	w := &webService{process: p, url: p.awaits(`(http://\S+)/metrics`), client: http.DefaultClient}
	w.get("/metrics", "wrong", http.StatusUnauthorized)
	w.get("/", "", http.StatusUnauthorized)
	var exposition string
	s.until("both workers, and calls that are counted and timed", func() bool {
		exposition = w.get("/metrics", s.read("token"), http.StatusOK)
		return total(exposition, "nestling_likelihood_calls_total", `outcome="ok"`) > 100 &&
			total(exposition, "nestling_likelihood_call_duration_seconds_count", "") > 100 &&
			total(exposition, "nestling_worker_slots", `pool="local"`) >= 2
	})
	near(t, "slots", total(exposition, "nestling_worker_slots", `pool="local"`), 2, 0)
	near(t, "the run's stages", total(exposition, "nestling_run_stage", `run="run.out"`), 1, 0)
	near(t, "calls timed at under their sleep", total(exposition, "nestling_likelihood_call_duration_seconds_bucket", `le="0.0001"`), 0, 0)
}

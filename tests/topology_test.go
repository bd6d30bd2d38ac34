package tests

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nestling/nestling/report"
)

// ask reports false until Prometheus is up.
func (k *stack) ask(path string, query url.Values, data any) bool {
	k.Helper()
	response, err := http.Get("http://" + k.prometheus + "/api/v1/" + path + "?" + query.Encode())
	if err != nil {
		return false
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusServiceUnavailable {
		return false
	}
	answer := struct {
		Error string
		Data  any
	}{Data: data}
	if k.must(json.NewDecoder(response.Body).Decode(&answer)); answer.Error != "" {
		k.Fatalf("Prometheus refuses %v: %s", query, answer.Error)
	}
	return true
}

func (k *stack) metricIs(query string, want int) bool {
	k.Helper()
	time.Sleep(100 * time.Millisecond)
	var data struct{ Result []struct{ Value [2]any } }
	return k.ask("query", url.Values{"query": {query}}, &data) && len(data.Result) == 1 && data.Result[0].Value[1] == strconv.Itoa(want)
}

func (k *stack) awaitMetric(query string, want int) {
	k.Helper()
	k.until(fmt.Sprint(query, " to be ", want), func() bool { return k.metricIs(query, want) })
}

// held lists the points of the calls that the gate is holding.
func (k *stack) held() []string {
	made := k.read("calls")
	return slices.DeleteFunc(k.lines("held"), func(point string) bool { return strings.Contains(made, " "+point+"\n") })
}

// holdAt lets the workers make calls until there are so many, so a run waits
// wherever the test has something to do, however slow that is.
func (k *stack) holdAt(calls int) {
	k.Helper()
	k.write("next-gate", fmt.Sprintln(calls))
	k.must(os.Rename(k.path("next-gate"), k.path("gate")))
}

func (k *stack) awaitHold() {
	k.Helper()
	k.until("a held call", func() bool { return len(k.held()) > 0 })
}

// holdingScript holds every call, while "calls" has as many lines as the file "gate" says.
const holdingScript = `#!/bin/sh
echo @exact
shut() { [ -s gate ] && read -r limit <gate && [ "$(wc -l <calls)" -ge "$limit" ]; }
while read -r point; do
  if shut; then
    echo "$point" >>held
    while shut; do sleep 0.1; done
  fi
  echo "$point"
done | likelihood -record calls -sleep 4ms gauss
`

const submitFromPython = `
import json, sys
import nestling

address, token, name, settings = sys.argv[1:]
box = {"prior": {"min": -5, "max": 5}}
with nestling.Client(address, token=token, tls_ca="tls/ca.pem") as client:
    client.submit({"x": box, "y": box}, pool="default", id=name, seed=1, **json.loads(settings))
    client.result(name, name, progress=False)
`

func TestTopology(t *testing.T) {
	k := newStack(t, "docker-compose", "prometheus", "python3")
	pythonPath := "PYTHONPATH=" + k.checkout("client/python")
	if exec.Command("env", pythonPath, "python3", "-c", "import nestling; nestling.Client").Run() != nil {
		t.Skip("python3 lacks what the nestling package needs")
	}
	began := time.Now()
	k.certify()
	services := k.compose(withTLS, "")
	k.prepare(services["secrets"])
	k.startPrometheus(services["prometheus"])
	k.must(os.WriteFile(k.path("run"), []byte(holdingScript), 0o700))
	alice, furtherHost := k.grant("alice"), k.furtherHost("")
	submit := func(name, settings string) func() report.Summary {
		client := k.startProgram("env", pythonPath, "python3", "-c", submitFromPython, k.grpc, alice, name, settings)
		return func() (result report.Summary) {
			client.exits(0)
			k.must(json.Unmarshal([]byte(k.read(name+"/result.json")), &result))
			if hasEvidence(t, result, boxEvidence); result.Status != "converged" {
				t.Errorf("%s is %s: %q", name, result.Status, result.Warnings)
			}
			return result
		}
	}
	const calls, workers = "sum(nestling_likelihood_calls_total)", "sum(nestling_workers)"

	server := k.up(services["server"])
	first, further := k.up(services["worker"]), k.up(furtherHost)
	k.awaitMetric(workers, 2)
	k.write("calls", "")
	k.holdAt(200)
	quick := submit("quick", `{"parallel": 32}`)
	k.awaitHold()
	k.up(services["worker"])
	k.up(services["worker"])
	k.up(furtherHost)
	k.awaitMetric(workers, 5)
	first.kill()
	further.kill()
	k.awaitMetric(workers, 3)
	k.write("gate", "")
	k.awaitCalls(2500)
	server.kill()
	server = k.up(services["server"])
	quickCalls := quick().Calls
	k.awaitMetric(calls, quickCalls)

	// With a declared cost, a call that is held is slow and not stalled, so it gets no copy.
	k.awaitMetric(workers, 3)
	k.write("held", "")
	made := len(k.lines("calls"))
	k.holdAt(made)
	slow := submit("slow", `{"method": "gp", "cost": "10m", "parallel": 3}`)
	for !k.metricIs("count(nestling_run_emulator_error)", 1) {
		made += 4
		k.holdAt(made)
		k.awaitCalls(made)
		time.Sleep(time.Second) // For a scrape.
	}
	k.awaitHold()
	server.kill()
	held := k.held()
	k.awaitMetric("up", 0)
	k.up(services["server"])
	k.awaitMetric(workers, 3)
	k.write("gate", "")
	k.awaitMetric(calls, quickCalls+slow().Calls)
	t.Logf("%d calls were under way across the restart", len(held))
	for _, point := range held {
		if made := strings.Count(k.read("calls"), " "+point+"\n"); made != 1 {
			t.Errorf("the call at %s was made %d times", point, made)
		}
	}
	k.awaitMetric("sum(resets(nestling_likelihood_calls_total[1h]))", 0)
	k.checkDashboard(began)
	k.checkNames()
}

// checkDashboard wants a number from every query, at some time since began.
func (k *stack) checkDashboard(began time.Time) {
	var dashboard struct {
		Templating struct{ List []struct{ Query string } }
		Panels     []struct{ Targets []struct{ Expr string } }
	}
	k.must(json.Unmarshal([]byte(k.source("deploy/grafana/dashboards/nestling.json")), &dashboard))
	var queries []string
	for _, variable := range dashboard.Templating.List { // These ask for the series that have a label.
		queries = append(queries, regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).ReplaceAllString(variable.Query, `$1 unless on ($2) vector(1)`))
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	for _, query := range queries {
		var data struct{ Result []struct{ Values [][2]any } }
		k.ask("query_range", url.Values{
			"query": {strings.NewReplacer("$pool", ".+", "$run", ".+", "$__rate_interval", "10s").Replace(query)},
			"start": {fmt.Sprint(began.Unix())}, "end": {fmt.Sprint(time.Now().Unix())}, "step": {"0.5"},
		}, &data)
		if len(data.Result) == 0 || !slices.ContainsFunc(data.Result[0].Values, func(value [2]any) bool { return value[1] != "NaN" }) {
			k.Errorf("the dashboard's query %s gives nothing", query)
		}
	}
}

// checkNames holds the manual and the alerts to the metrics that there are.
func (k *stack) checkNames() {
	var scraped []string
	k.ask("label/__name__/values", nil, &scraped)
	manual := k.source("docs/monitoring.md")
	for i, name := range scraped {
		scraped[i] = regexp.MustCompile(`_(bucket|sum|count)$`).ReplaceAllString(name, "")
		if strings.HasPrefix(name, "nestling_") && !strings.Contains(manual, "`"+scraped[i]+"`") {
			k.Errorf("docs/monitoring.md lacks %s", name)
		}
	}
	for _, match := range regexp.MustCompile(`[^:](nestling_\w+)`).FindAllStringSubmatch(manual+k.read("shared/prometheus/alerts.yml"), -1) {
		if !slices.Contains(scraped, match[1]) {
			k.Errorf("there is no metric %s", match[1])
		}
	}
}

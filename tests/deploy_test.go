package tests

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// stack runs the commands of a deployment's own files as plain processes. Only the
// containers' folders and addresses are replaced, by the site's and by loopback.
type stack struct {
	site
	grpc, http, prometheus string
	replicas               []string // The addresses that the name "worker" stands for.
	local                  *strings.Replacer
}

func newStack(t *testing.T, tools ...string) *stack {
	s := site{t, t.TempDir()}
	t.Parallel()
	s.needs(tools...)
	s.must(build())
	ports := make([]string, 7)
	for i := range ports {
		ports[i] = s.reservePort()
	}
	k := &stack{site: s, grpc: "localhost:" + ports[0], http: "localhost:" + ports[1], prometheus: "127.0.0.1:" + ports[2]}
	for _, port := range ports[3:] {
		k.replicas = append(k.replicas, "127.0.0.1:"+port)
	}
	k.local = strings.NewReplacer(
		"server:7433", k.grpc, "nestling:7433", k.grpc, "127.0.0.1:7433", k.grpc, ":7433", k.grpc, "server:7434", k.http, ":7434", k.http,
		"worker:7000", strings.Join(k.replicas, ","), "/secrets", s.path("secrets"), "/tls/", s.path("tls")+"/",
		"/etc/prometheus", s.dir, "=/prometheus", "="+s.path("prometheus"), "15s", "500ms",
	)
	return k
}

func (k *stack) launch(program string, args []string, environment ...string) *process {
	k.Helper()
	words := slices.Concat([]string{"NESTLING_SERVICE_DATA=data"}, environment, []string{program})
	for _, arg := range args {
		words = append(words, k.local.Replace(arg))
	}
	return k.startProgram("env", words...)
}

// container is a service of a compose file.
type container struct {
	Entrypoint, Command []string
	Environment         map[string]string
	Healthcheck         struct{ Test []string }
	Ports               []struct {
		HostIP string `json:"host_ip"`
	}
}

func (k *stack) compose(environment []string, files ...string) map[string]container {
	k.Helper()
	args := slices.Concat(environment, []string{"docker-compose"})
	for _, file := range files {
		args = append(args, "--file", k.checkout(file))
	}
	var config struct{ Services map[string]container }
	k.must(json.Unmarshal([]byte(k.startProgram("env", append(args, "config", "--format", "json")...).exits(0).stdout.String()), &config))
	return config.Services
}

// prepare does what comes before the server: the secrets, and Prometheus.
func (k *stack) prepare(services map[string]container) {
	k.Helper()
	k.must(os.MkdirAll(k.path("secrets/grafana"), 0o700))
	setUp := services["secrets"].Entrypoint
	k.launch(k.checkout("deploy/compose/"+setUp[0]), setUp[1:]).exits(0)
	for _, name := range []string{"prometheus.yml", "prometheus-tls.yml"} {
		k.write(name, k.local.Replace(k.source("deploy/prometheus/"+name)))
	}
	k.write("alerts.yml", k.source("deploy/prometheus/alerts.yml"))
	k.launch("prometheus", append(services["prometheus"].Command, "--web.listen-address="+k.prometheus))
}

func (s site) source(path string) string {
	s.Helper()
	data, err := os.ReadFile(s.checkout(path))
	s.must(err)
	return string(data)
}

// up starts a container's command, and waits for its health check to pass.
func (k *stack) up(c container) *process {
	k.Helper()
	var environment []string
	for name, value := range c.Environment {
		environment = append(environment, name+"="+value)
	}
	p := k.launch("nestling", c.Command, environment...)
	k.until("a health check", func() bool {
		if !p.running() {
			k.Fatalf("%q ended:\n%s", c.Command, &p.stderr)
		}
		check := k.launch(c.Healthcheck.Test[1], c.Healthcheck.Test[2:]).exits(0, 1)
		return check.command.ProcessState.Success()
	})
	return p
}

// replica gives a listening worker the address that its container would have.
func (k *stack) replica(c container, number int) container {
	own := strings.NewReplacer("127.0.0.1:7000", k.replicas[number], ":7000", k.replicas[number])
	c.Command = strings.Fields(own.Replace(strings.Join(c.Command, " ")))
	c.Healthcheck.Test = strings.Fields(own.Replace(strings.Join(c.Healthcheck.Test, " ")))
	return c
}

// installExample makes the site the folder /likelihood of the worker's image.
func (k *stack) installExample() {
	k.must(os.Symlink(k.checkout("deploy/worker/run"), k.path("run")))
	k.write("likelihood.py", k.source("examples/python-line/likelihood.py"))
	k.write("run.yaml", k.source("examples/python-line/run.yaml")+roughTarget)
}

func TestComposeFileAsProcesses(t *testing.T) {
	k := newStack(t, "docker-compose", "prometheus", "python3")
	services := k.compose(nil, "docker-compose.yml")
	for name, c := range services {
		for _, port := range c.Ports {
			if port.HostIP != "127.0.0.1" || name == "prometheus" || name == "worker" {
				t.Errorf("%s has a port on %q", name, port.HostIP)
			}
		}
	}
	k.prepare(services)
	password := k.read("secrets/grafana/password")
	k.launch(k.checkout("deploy/compose/make-secrets"), []string{"/secrets"}).exits(0)
	if len(password) < 32 || k.read("secrets/grafana/password") != password {
		t.Errorf("Grafana's password was %q, and is now %q", password, k.read("secrets/grafana/password"))
	}
	k.installExample()
	k.up(services["server"])
	k.up(k.replica(services["worker"], 0))
	token := k.launch("nestling", []string{"token", "create", "alice"}).exits(0).stdout.String()
	result := k.launch("nestling", []string{"run", "run.yaml", "--json", "--seed", "1", "--parallel", "32", "--server", k.grpc, "--pool", "default"}, "NESTLING_TOKEN="+token).exits(0).result()
	k.awaitMetric("sum(nestling_likelihood_calls_total)", result.Calls)
}

func TestKubernetesManifestsAsProcesses(t *testing.T) {
	k := newStack(t, "kustomize", "python3")
	type containers []struct{ Args []string }
	pods := map[string]struct{ init, main containers }{}
	manifests := yaml.NewDecoder(strings.NewReader(k.startProgram("kustomize", "build", k.checkout("deploy/kubernetes")).exits(0).stdout.String()))
	for {
		var object struct {
			Kind string
			Spec struct {
				Template struct {
					Spec struct {
						Init       containers `yaml:"initContainers"`
						Containers containers
					}
				}
			}
		}
		err := manifests.Decode(&object)
		if errors.Is(err, io.EOF) {
			break
		}
		k.must(err)
		pods[object.Kind] = struct{ init, main containers }{object.Spec.Template.Spec.Init, object.Spec.Template.Spec.Containers}
	}
	k.certify()
	for key, file := range map[string]string{"tls.crt": "server.pem", "tls.key": "server.key", "ca.crt": "ca.pem"} {
		k.write("tls/"+key, k.read("tls/"+file))
	}
	k.must(os.Mkdir(k.path("secrets"), 0o700))
	for _, key := range []string{"admin", "workers", "prometheus"} {
		k.write("secrets/"+key, "a-secret-for-the-"+key)
	}
	for _, c := range pods["StatefulSet"].init {
		k.launch("nestling", c.Args).exits(0)
	}
	k.installExample()
	k.launch("nestling", pods["Deployment"].main[0].Args)
	server := k.launch("nestling", pods["StatefulSet"].main[0].Args)
	server.awaits(`"url"`)
	k.start("run", "run.yaml", "--seed", "1", "--parallel", "32", "--server", k.grpc, "--pool", "default", "--tls-ca", "tls/ca.crt", "--token-file", "secrets/admin").exits(0)
	w := &webService{process: server, url: "https://" + k.http, client: k.trustingClient()}
	w.get("/healthz", "", http.StatusOK)
	near(t, "workers", total(w.get("/metrics", k.read("secrets/prometheus"), http.StatusOK), "nestling_workers", `pool="default"`), 1, 0)
}

func TestAlertRules(t *testing.T) {
	s := newSite(t)
	s.needs("promtool")
	s.startProgram("promtool", "test", "rules", s.checkout("deploy/prometheus/alerts_test.yml")).exits(0)
}

func TestImageBuildIsGivenEveryPackage(t *testing.T) {
	s := newSite(t)
	folders, err := exec.Command("go", "list", "-deps", "-f", "{{if and .Module .Module.Main}}{{.Dir}}{{end}}", "../cmd/nestling").Output()
	s.must(err)
	allowed := strings.Split(s.source(".dockerignore"), "\n")
	for line := range strings.Lines(string(folders)) {
		folder, err := filepath.Rel(s.checkout("."), strings.TrimSpace(line))
		s.must(err)
		if !slices.ContainsFunc(allowed, func(rule string) bool { return strings.HasPrefix("!"+folder+"/", rule+"/") }) {
			t.Errorf(".dockerignore leaves out %s", folder)
		}
	}
}

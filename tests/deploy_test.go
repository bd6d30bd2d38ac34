package tests

import (
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestComposeFileAsProcesses(t *testing.T) {
	k := newStack(t, "docker-compose", "prometheus")
	k.switchUsers()
	services := k.compose("NESTLING_WORKER_USER=4242:4242\nNESTLING_WORKER_COMMAND=likelihood gauss\n", "")
	job := services["secrets"]
	k.prepare(job)
	before := k.listing("data", "shared", "secrets")
	k.prepare(job)
	if after := k.listing("data", "shared", "secrets"); after != before || len(k.read("secrets/grafana/password")) < 32 {
		t.Errorf("the job changed\n%s\ninto\n%s", before, after)
	}
	if k.switchesUsers {
		k.inside(services["worker"], "cat", "/secrets/prometheus/token").exits(1)
	}
	k.startPrometheus(services["prometheus"])
	k.up(services["server"])
	worker := k.up(services["worker"])
	k.write("run.yaml", box+"likelihood: {pool: default}\n"+roughTarget)
	k.write("alice", k.grant("alice"))
	k.awaitMetric("sum(nestling_likelihood_calls_total)", k.runRepeatably("--server", k.grpc, "--token-file", "alice").exits(0).result().Calls)

	token := func(args ...string) { k.inside(job, append([]string{"nestling", "token"}, args...)...).exits(0) }
	k.write("old", k.read("secrets/workers/token"))
	token("rotate", "workers", "--file", "/secrets/workers/token")
	worker.awaits(`(?s)joined.*revoked.*joined`)
	k.start("worker", "--server", k.grpc, "--pool", "default", "--token-file", "old", "--", "likelihood", "gauss").exits(1).says("revoked")

	token("revoke", "workers")
	token("revoke", "prometheus")
	worker.exits(1)
	k.awaitMetric("up", 0)
	k.prepare(job).says("stays revoked")
	k.launch(k.replica(services["worker"])).exits(1).says("revoked")
	token("rotate", "workers", "--file", "/secrets/workers/token")
	token("rotate", "prometheus", "--file", "/secrets/prometheus/token")
	k.up(services["worker"])
	k.awaitMetric("up", 1)
}

// listing changes whenever a file under the folders does.
func (s site) listing(folders ...string) string {
	s.Helper()
	var list strings.Builder
	for _, folder := range folders {
		s.must(filepath.Walk(s.path(folder), func(path string, info os.FileInfo, err error) error {
			if err == nil && !info.IsDir() && !strings.Contains(info.Name(), "@") { // A lease is renewed.
				list.WriteString(path + " " + info.Mode().String() + " " + info.ModTime().String() + "\n")
			}
			return err
		}))
	}
	return list.String()
}

// ownCommand is an override that replaces the server's command, and knows nothing of TLS.
const ownCommand = `services:
  server:
    command: serve --listen :7433 --http :7434 --plaintext --pool-token-file /secrets/workers/token
`

const ownImage = "services:\n  worker:\n    image: my-model\n    build: !reset null\n    pull_policy: missing\n"

// manualBlocks gives the blocks of docs/operations.md that are marked as a language.
func (s site) manualBlocks(language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(s.source("docs/operations.md"), -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) == 0 {
		s.Fatalf("the manual has no %s", language)
	}
	return blocks
}

func TestNoComposeFilesOpenAPortWithoutTLS(t *testing.T) {
	k := newStack(t, "docker-compose")
	opened := 0
	for _, settings := range append(k.manualBlocks("dotenv"), "", withTLS+"NESTLING_MUTUAL_TLS=yes\n") {
		for _, override := range append(k.manualBlocks("yaml"), "", ownCommand, ownImage) {
			if override != "" && strings.Contains(settings, "workers.yml") {
				continue
			}
			settings := settings
			if override != "" {
				settings = strings.Replace(settings, "tls.yml", "tls.yml:docker-compose.override.yml", 1)
			}
			for name, c := range k.compose(settings, override) {
				secure := name == "server" && c.Environment["NESTLING_SERVE_TLS_CERT"] != ""
				for _, port := range c.Ports {
					if port.HostIP != "127.0.0.1" && !secure || name == "prometheus" {
						t.Errorf("%s has a port on %q under\n%s\n%s", name, port.HostIP, settings, override)
					} else if port.HostIP != "127.0.0.1" {
						opened++
					}
				}
			}
		}
	}
	if opened == 0 {
		t.Error("no port was opened at all")
	}
}

func TestOverrideWithItsOwnCommandKeepsTLS(t *testing.T) {
	k := newStack(t, "docker-compose")
	k.certify()
	services := k.compose(strings.Replace(withTLS, "tls.yml", "tls.yml:docker-compose.override.yml", 1), ownCommand)
	k.prepare(services["secrets"])
	k.up(services["server"])
	k.write("alice", k.grant("alice"))
	k.start("runs", "--server", k.grpc, "--token-file", "alice", "--plaintext").exits(1)
	k.start("runs", "--server", k.grpc, "--token-file", "alice", "--tls-ca", "tls/ca.pem").exits(0)
	(&webService{process: &process{site: k.site}, url: "http://" + k.http, client: http.DefaultClient}).get("/healthz", "", http.StatusBadRequest)
}

func TestMutualTLSAndASecondPoolAsProcesses(t *testing.T) {
	k := newStack(t, "docker-compose", "prometheus")
	k.certify()
	k.start("certificate", "authority", "tls", "--client", "stack").exits(0)
	settings := strings.Replace(withTLS, "tls.yml", "tls.yml:docker-compose.override.yml", 1) + "NESTLING_MUTUAL_TLS=yes\n"
	services := k.compose(settings, k.manualBlocks("yaml")[0])
	if alone := k.compose(withTLS+"NESTLING_MUTUAL_TLS=yes\n", ""); !reflect.DeepEqual(alone["server"], services["server"]) {
		t.Error("a second pool changes the server")
	}
	k.prepare(services["secrets"])
	if strings.Contains(k.listing("secrets", "shared"), "server.key") {
		t.Error("the server's key has been shared")
	}
	k.startPrometheus(services["prometheus"])
	k.up(services["server"])
	k.start("health", "--server", k.grpc, "--tls-ca", "tls/ca.pem").exits(1)
	furtherHost := k.furtherHost("NESTLING_MUTUAL_TLS=yes\n")
	for _, worker := range []container{services["camb"], furtherHost} {
		worker.Command = []string{"worker", "--", "likelihood", "gauss"}
		k.up(worker)
	}
	k.awaitMetric(`sum(nestling_workers{pool="camb"})`, 1)
	k.awaitMetric(`sum(nestling_workers{pool="default"})`, 1)
}

// furtherHost gives the worker of workers.yml, ready to start.
func (k *stack) furtherHost(settings string) container {
	services := k.compose(settings+"COMPOSE_FILE=deploy/compose/workers.yml\nNESTLING_SERVER=server:7433\nNESTLING_TLS=/etc/nestling\n"+
		"NESTLING_WORKER_IMAGE=model\nNESTLING_TOKEN="+k.grant("host2", "--role", "worker"), "")
	k.prepare(services["prepare"])
	return services["worker"]
}

func TestComposeImagesAreNamedForTheProject(t *testing.T) {
	k := newStack(t, "docker-compose")
	services := k.compose("COMPOSE_PROJECT_NAME=trial\n", "")
	for name, want := range map[string]string{"secrets": "trial", "server": "trial", "example": "trial-worker", "worker": "trial-worker"} {
		if services[name].Image != want {
			t.Errorf("%s has the image %s, want %s", name, services[name].Image, want)
		}
	}
}

// pod is a workload of Kubernetes, with its containers in the terms of Compose.
type pod struct {
	init []container
	main container
}

func (k *stack) kustomize(folder string) map[string]pod {
	k.Helper()
	type containers []struct {
		Command, Args []string
		Env           []struct{ Name, Value string }
		Probe         struct{ Exec struct{ Command []string } } `yaml:"readinessProbe"`
	}
	convert := func(list containers) (converted []container) {
		for _, c := range list {
			one := container{Entrypoint: c.Command, Command: c.Args, Environment: map[string]string{}}
			one.Healthcheck.Test = append([]string{"CMD"}, c.Probe.Exec.Command...)
			for _, variable := range c.Env {
				one.Environment[variable.Name] = variable.Value
			}
			converted = append(converted, one)
		}
		return converted
	}
	pods := map[string]pod{}
	manifests := yaml.NewDecoder(strings.NewReader(k.startProgram("kustomize", "build", folder).exits(0).stdout.String()))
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
			return pods
		}
		k.must(err)
		if spec := object.Spec.Template.Spec; len(spec.Containers) > 0 {
			pods[object.Kind] = pod{convert(spec.Init), convert(spec.Containers)[0]}
		}
	}
}

func TestKubernetesManifestsAsProcesses(t *testing.T) {
	k := newStack(t, "kustomize", "python3")
	k.write("image/kubernetes/kustomization.yaml", strings.NewReplacer("# patches", "patches", "# - monitor", "- monitor").Replace(k.read("image/kubernetes/kustomization.yaml")))
	pods := k.kustomize("image/kubernetes")
	k.certify()
	for key, file := range map[string]string{"tls.crt": "server.pem", "tls.key": "server.key", "ca.crt": "ca.pem"} {
		k.write("tls/"+key, k.read("tls/"+file))
	}
	for _, key := range []string{"admin", "workers", "prometheus"} {
		k.must(os.RemoveAll(k.path("secrets/" + key)))
		k.write("secrets/"+key, "a-secret-for-the-"+key)
	}
	initialize := func(kind string) {
		for _, c := range pods[kind].init {
			k.launch(c).exits(0)
		}
	}
	initialize("StatefulSet")
	initialize("Deployment")
	k.installExample()
	server := k.launch(pods["StatefulSet"].main)
	server.awaits(`"url"`)
	worker := k.up(pods["Deployment"].main)
	k.runRepeatably("--server", k.grpc, "--pool", "default", "--tls-ca", "tls/ca.crt", "--token-file", "secrets/admin").exits(0)
	w := &webService{process: server, url: "https://" + k.http, client: k.trustingClient()}
	w.get("/healthz", "", http.StatusOK)
	old := k.read("secrets/prometheus")
	near(t, "workers", total(w.get("/metrics", old, http.StatusOK), "nestling_workers", `pool="default"`), 1, 0)

	// The pod starts again after one secret is revoked and another changed.
	k.inside(container{}, "nestling", "token", "revoke", "workers").exits(0)
	worker.exits(1)
	k.write("secrets/prometheus", "a-new-secret-for-prometheus")
	initialize("StatefulSet")
	w.get("/metrics", old, http.StatusUnauthorized)
	w.get("/metrics", k.read("secrets/prometheus"), http.StatusOK)
	k.launch(k.replica(pods["Deployment"].main)).exits(1).says("revoked")
}

func TestKubernetesHasTheSameAlerts(t *testing.T) {
	s := newSite(t)
	var object struct {
		Kind string
		Spec any
	}
	var rules any
	s.must(yaml.Unmarshal([]byte(s.startProgram(s.checkout("deploy/kubernetes/alert-rules")).exits(0).stdout.String()), &object))
	s.must(yaml.Unmarshal([]byte(s.source("deploy/prometheus/alerts.yml")), &rules))
	if object.Kind != "PrometheusRule" || !reflect.DeepEqual(object.Spec, rules) {
		t.Errorf("Kubernetes gets %v", object)
	}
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

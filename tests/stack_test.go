package tests

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// stack runs the commands of a deployment's own files as plain processes. Only the
// containers' folders and addresses are replaced, by the site's and by loopback.
type stack struct {
	site
	grpc, http, prometheus string
	local                  *strings.Replacer
	switchesUsers          bool
}

// imageUser is the user and the group of nestling's image.
const imageUser = 65534

func newStack(t *testing.T, tools ...string) *stack {
	s := site{t, t.TempDir()}
	t.Parallel()
	s.needs(tools...)
	s.must(build())
	k := &stack{site: s, grpc: "localhost:" + s.reservePort(), http: "localhost:" + s.reservePort(), prometheus: "127.0.0.1:" + s.reservePort()}
	k.local = strings.NewReplacer(
		"server:7433", k.grpc, "nestling:7433", k.grpc, ":7433", k.grpc, "server:7434", k.http, ":7434", k.http,
		"/secrets", s.path("secrets"), "/tls/", s.path("tls")+"/", "/opt/nestling", s.path("shared"), "/usr/share/nestling", s.path("image"),
		"/usr/local/bin", binaries, "=/prometheus", "="+s.path("prometheus"), "15s", "500ms",
	)
	for _, volume := range volumes {
		s.must(os.MkdirAll(s.path(volume), 0o755))
	}
	s.must(os.CopyFS(s.path("image"), os.DirFS(s.checkout("deploy"))))
	configs, err := filepath.Glob(s.path("image/prometheus/prometheus*.yml"))
	s.must(err)
	for _, path := range append(configs, s.path("image/compose/prepare")) {
		text, err := os.ReadFile(path)
		s.must(err)
		s.must(os.WriteFile(path, []byte(k.local.Replace(string(text))), 0))
	}
	return k
}

var volumes = []string{"data", "shared", "prometheus", "secrets/workers", "secrets/prometheus", "secrets/grafana"}

// switchUsers gives each container its own user id from now on, if the test may.
func (k *stack) switchUsers() {
	if os.Geteuid() != 0 {
		k.Log("only root can switch users")
		return
	}
	k.needs("setpriv")
	k.switchesUsers = true
	k.startProgram("chmod", "-R", "a+rX", filepath.Dir(k.dir), binaries).exits(0)
	for _, volume := range volumes {
		k.must(os.Chown(k.path(volume), imageUser, imageUser))
		if volume != "shared" {
			k.must(os.Chmod(k.path(volume), 0o700))
		}
	}
}

// container is a service of a compose file.
type container struct {
	Image, User         string
	Groups              []string `json:"group_add"`
	Entrypoint, Command []string
	Environment         map[string]string
	Healthcheck         struct{ Test []string }
	Ports               []struct {
		HostIP string `json:"host_ip"`
	}
}

// compose renders a checkout that has these settings in .env, and perhaps an override.
func (k *stack) compose(settings, override string) map[string]container {
	k.Helper()
	checkout := site{k.T, k.TempDir()}
	k.must(os.CopyFS(checkout.path("deploy/compose"), os.DirFS(k.checkout("deploy/compose"))))
	checkout.write("docker-compose.yml", k.source("docker-compose.yml"))
	checkout.write(".env", settings)
	if override != "" {
		checkout.write("docker-compose.override.yml", override)
	}
	var config struct{ Services map[string]container }
	k.must(json.Unmarshal([]byte(checkout.startProgram("docker-compose", "config", "--format", "json").exits(0).stdout.String()), &config))
	return config.Services
}

const withTLS = "COMPOSE_FILE=docker-compose.yml:deploy/compose/tls.yml\nNESTLING_TLS=/etc/nestling\n"

// inside runs a command with a container's user and environment.
func (k *stack) inside(c container, command ...string) *process {
	k.Helper()
	words := []string{"env"}
	if c.User == "" { // Only nestling's own image sets these.
		words = append(words, "NESTLING_SERVICE_DATA="+k.path("data"), "XDG_CONFIG_HOME="+k.path("data/config"))
	}
	for name, value := range c.Environment {
		words = append(words, name+"="+k.local.Replace(value))
	}
	for _, word := range command {
		words = append(words, k.local.Replace(word))
	}
	if k.switchesUsers {
		user, group, _ := strings.Cut(cmp.Or(c.User, "65534:65534"), ":")
		words = append([]string{"setpriv", "--reuid", user, "--regid", group, "--groups", strings.Join(append([]string{group}, c.Groups...), ",")}, words...)
	}
	return k.startProgram(words[0], words[1:]...)
}

// launch starts a container. Those with no entrypoint of their own have that of nestling's image.
func (k *stack) launch(c container) *process {
	k.Helper()
	if c.Entrypoint == nil {
		c.Entrypoint = []string{"nestling"}
	}
	return k.inside(c, slices.Concat(c.Entrypoint, c.Command)...)
}

// prepare runs the job that comes before the other containers.
func (k *stack) prepare(job container) *process {
	k.Helper()
	return k.inside(job, append([]string{"image/compose/" + job.Command[0]}, job.Command[1:]...)...).exits(0)
}

func (k *stack) startPrometheus(c container) {
	k.inside(c, slices.Concat([]string{"prometheus", "--web.listen-address=" + k.prometheus}, c.Command)...)
}

// grant makes a token, and gives its secret.
func (k *stack) grant(args ...string) string {
	k.Helper()
	return strings.TrimSpace(k.inside(container{}, append([]string{"nestling", "token", "create"}, args...)...).exits(0).stdout.String())
}

func (s site) source(path string) string {
	s.Helper()
	data, err := os.ReadFile(s.checkout(path))
	s.must(err)
	return string(data)
}

// up starts a container, and waits for its health check to pass.
func (k *stack) up(c container) *process {
	k.Helper()
	c = k.replica(c)
	p := k.launch(c)
	k.until("a health check", func() bool {
		if !p.running() {
			k.Fatalf("%q ended:\n%s", c.Command, &p.stderr)
		}
		return k.inside(c, c.Healthcheck.Test[1:]...).exits(0, 1).command.ProcessState.Success()
	})
	return p
}

// replica gives a worker's health a port of its own, as its container would.
func (k *stack) replica(c container) (own container) {
	k.Helper()
	text, err := json.Marshal(c)
	k.must(err)
	k.must(json.Unmarshal([]byte(strings.ReplaceAll(string(text), ":7435", ":"+k.reservePort())), &own))
	return own
}

// installExample makes the site the folder /likelihood of the example's image.
func (k *stack) installExample() {
	k.must(os.Symlink(k.checkout("deploy/worker/run"), k.path("run")))
	k.write("likelihood.py", k.source("examples/python-line/likelihood.py"))
	k.write("run.yaml", k.source("examples/python-line/run.yaml")+roughTarget)
}

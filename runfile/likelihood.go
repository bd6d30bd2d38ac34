package runfile

import (
	"net"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const maxPoolNameLength = 128

var (
	sourceKeys     = []string{"command", "program", "address", "pool", "emulator"}
	likelihoodKeys = []string{
		"command", "program", "address", "pool", "emulator", "timeout", "startup_timeout", "cost", "on_failure", "plaintext", "ca_file",
	}
	hostName = regexp.MustCompile(`^[\w.:%-]{1,253}$`)
)

// likelihood reads a block that is not a list of terms.
func (r *reader) likelihood(block entry) Likelihood {
	switch block.value.Kind {
	case yaml.SequenceNode:
		return Likelihood{}
	case yaml.ScalarNode:
		r.fail(block.key, "likelihood must name its source, as in likelihood: {command: python3 likelihood.py}")
	}
	return Likelihood{Source: r.sourceOf(block, r.fields(block, likelihoodKeys, nil))}
}

func (r *reader) sourceOf(block entry, fields map[string]entry) Source {
	l := Source{
		Timeout:        r.duration(fields["timeout"]),
		StartupTimeout: r.duration(fields["startup_timeout"]),
		Cost:           r.duration(fields["cost"]),
		Plaintext:      r.boolean(fields["plaintext"], false),
	}
	if e := fields["on_failure"]; e.given() {
		l.OnFailure = FailurePolicy(r.choice(e, []string{string(ExcludeFailures), string(StopOnFailure)}))
	}
	if e := fields["ca_file"]; e.given() {
		l.CAFile = r.text(e)
		if l.Plaintext {
			r.fail(e.key, "ca_file is for TLS, which plaintext turns off; remove one of them")
		}
	}
	source := r.source(block, fields)
	switch source.name {
	case "command":
		l.Command = r.command(source)
	case "program":
		l.Program = r.program(source)
	case "address":
		l.Address = r.addresses(source)
	case "pool":
		l.Pool = r.pool(source)
	}
	if e := fields["emulator"]; e.given() {
		l.Emulator = r.path(e)
	}
	for _, name := range []string{"plaintext", "ca_file"} {
		if e := fields[name]; e.given() && source.name != "address" {
			r.fail(e.key, "%s applies only to address, not to %s; remove it", name, source.name)
		}
	}
	return l
}

func (r *reader) source(block entry, fields map[string]entry) entry {
	var source entry
	for _, name := range sourceKeys {
		e := fields[name]
		if !e.given() {
			continue
		}
		if source.given() && name == "emulator" {
			continue // It stands in for the other source where it is sure.
		}
		if source.given() {
			r.failAt(max(e.key.Line, source.key.Line), "likelihood has both %s and %s; keep one", source.name, name)
		}
		source = e
	}
	if !source.given() {
		r.fail(block.key, "likelihood needs a source: one of %s", strings.Join(sourceKeys, ", "))
	}
	return source
}

func (r *reader) addresses(e entry) []string {
	items := e.items()
	if len(items) == 0 || len(items) > MaxAddresses {
		r.fail(e.key, "address must list from 1 to %d servers, not %d", MaxAddresses, len(items))
		return nil
	}
	var addresses []string
	seen := map[string]bool{}
	for _, item := range items {
		address := strings.TrimSpace(r.text(item))
		host, port, _ := net.SplitHostPort(address)
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || !hostName.MatchString(host) {
			r.fail(item.value, "address %s must be HOST:PORT, such as localhost:7000; write several as a list, [a:7000, b:7000]",
				quote(address))
		}
		if !seen[address] {
			seen[address] = true
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func (r *reader) pool(e entry) string {
	name := strings.TrimSpace(r.text(e))
	invisible := func(c rune) bool { return !unicode.IsPrint(c) }
	if name == "" || utf8.RuneCountInString(name) > maxPoolNameLength || strings.ContainsFunc(name, invisible) {
		r.fail(e.value, "pool must be a name of 1 to %d printable characters, not %s", maxPoolNameLength, quote(name))
	}
	return name
}

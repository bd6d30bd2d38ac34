package cosmomc

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/nestling/nestling/sampler/prior"
)

// load reads text as main.ini. The other files are given as name, text, name, text.
func load(t *testing.T, text string, others ...string) (*Ini, error) {
	t.Helper()
	folder := t.TempDir()
	for files := append([]string{"main.ini", text}, others...); len(files) > 0; files = files[2:] {
		path := filepath.Join(folder, files[0])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(files[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Read(filepath.Join(folder, "main.ini"), folder)
}

// outcome lists the parameters, or gives the error.
func outcome(ini *Ini, err error) string {
	var parameters []prior.Parameter
	if err == nil {
		parameters, err = ini.Parameters()
	}
	if err != nil {
		return err.Error()
	}
	var parts []string
	for _, p := range parameters {
		lower, upper := p.Bounds()
		part := fmt.Sprintf("%s %v:%v", p.Name, lower, upper)
		if p.Prior != nil && p.Prior.Name == "truncnorm" {
			part += fmt.Sprintf(" %v±%v", p.Prior.Arguments["loc"], p.Prior.Arguments["scale"])
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

func TestParameters(t *testing.T) {
	const clean, want = "param[a] = 0.5 0 1 0.1 0.1\nprior[a] = 0.2 0.1\nparam[b] = 3\n", "a 0:1 0.2±0.1, b 3:3"
	for _, text := range []string{
		clean,
		"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		strings.ReplaceAll(clean, "\n", "\r\r"),
		strings.ReplaceAll(clean, " ", "\t"),
		strings.ReplaceAll(clean, " ", "\u00a0"),
		"Title\n#param[z] = 1\n!param[z] = 1\n# caf\xe9\n" + clean + "END\nparam[z] = 1",
		"  param[a]=5d-1, 0, 1, -.1, 1E-1 # flat\nprior[a]='0.2 0.1'\nparam[b] = 3 0 9 1 0\nprior[b] = 1 1",
	} {
		if got := outcome(load(t, text)); got != want {
			t.Errorf("%q gave %s", text, got)
		}
	}
}

func TestIncludesAndDefaults(t *testing.T) {
	got := outcome(load(t, "DEFAULT(batch/first.ini)\nDEFAULT(batch/second.ini)\nINCLUDE(part.ini)\nparam[a] = 1 0 2 1 1\nprior[a] =",
		"part.ini", "param[b] = 1",
		"batch/first.ini", "INCLUDE(beside.ini)\nDEFAULT(batch/rooted.ini)\nparam[a] = 2\nparam[b] = 2\nparam[c] = 2\nprior[a] = 0 1\nprior[unused] = 0 1",
		"batch/beside.ini", "param[c] = 3\nparam[d] = 3",
		"batch/rooted.ini", "param[d] = 4\nparam[e] = 4",
		"batch/second.ini", "DEFAULT(rooted.ini)\nparam[e] = 5\nparam[f] = 5"))
	if want := "a 0:2, b 1:1, c 2:2, d 3:3, e 4:4, f 5:5"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	for line, want := range map[string]string{
		"param[b] = 0,5 0 1 0,1 0,1": "line 2: \"param[b]\" needs one number, or five",
		"param[b] = 0 1":             "needs one number, or five",
		"param[b] = 1 0 2 1 l":       "not a number",
		"param[b] = 0 1 2 1 1":       "the centre comes first",
		"param[b] = 1 1 1 1 1":       "line 2",
		"param[b] = {b}":             "neither a value nor a range",
		"param[a] = 1":               "set twice",
		"Param[b] = 1":               "small letters",
		"param[b] 1":                 "not of the form",
		"param2 = 1":                 "not of the form",
		"prior[a] = 1":               "two numbers",
		"prior[A] = 1 1":             "letter case",
		"default(same.ini)":          "capitals",
		"INCLUDE(same.ini)":          "same.ini: line 1: \"param[a]\" is set twice",
		"INCLUDE(absent.ini)":        "cannot find",
		"DEFAULT(main.ini)":          "leads back",
		"DEFAULT(sub/a.ini)":         "could be",
		"DEFAULT(sub)":               "directory",
	} {
		got := outcome(load(t, "param[a] = 1 0 2 1 1\n"+line, "same.ini", "param[a] = 1", "sub/a.ini", "DEFAULT(same.ini)", "sub/same.ini", ""))
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func TestRepeatedIncludesAreBounded(t *testing.T) {
	var files []string
	for i := range 30 {
		files = append(files, fmt.Sprint(i), fmt.Sprintf("INCLUDE(%d)\nDEFAULT(%[1]d)", i+1))
	}
	if got := outcome(load(t, "DEFAULT(0)", append(files, "30", "")...)); !strings.Contains(got, "limit") {
		t.Error(got)
	}
}

func TestTemplateLeavesOutOnlyThePriorsThatTheRunHas(t *testing.T) {
	ini, err := load(t, "action = 0\nfile_root = chains/a\ntest_used_params = 1\nparam[a] = 1 0 2 0.1 0.2\nprior[a] = 1 0.5\nparam[b] = 3\nDEFAULT(d)",
		"d", "use_HST = F\nlinear_combination[s] = a b\nprior[s] = 0 1")
	if err != nil || ini.CheckSeparable() == nil {
		t.Fatal("want no error but for the linear combination:", err)
	}
	own, _ := ini.Parameters()
	const want = "action = 4\nfile_root = a\nparam[a] = {a} 0 2 0.1 0.2\nparam[b] = {b}\nuse_HST = F\nlinear_combination[s] = a b\nprior[s] = 0 1\n"
	if got, err := ini.Template(own); got != want {
		t.Errorf("got %q, %v", got, err)
	}
	if got, _ := ini.Template([]prior.Parameter{{Name: "a", Prior: prior.Uniform(-1, 3)}}); !strings.Contains(got, "{a} -1 3 0.1 0.2\nprior[a] = 1 0.5\n") {
		t.Errorf("under a flat prior, got %q", got)
	}
	if _, err := ini.Template([]prior.Parameter{{Name: "a", Prior: &prior.Distribution{Name: "norm"}}}); err == nil {
		t.Error("two Gaussians were both applied")
	}
	ini, _ = load(t, "temperature = 2")
	if _, err := ini.Template(nil); err == nil {
		t.Error("a tempered likelihood was accepted")
	}
}

func TestAnyLinesGiveParametersOrAnError(t *testing.T) {
	words := rapid.SampledFrom([]string{"param[a]", "prior[a]", "linear_combination[a]", "param[", "=", " 1", " 0", " -1e999", "{a}", "\n", "'", "#"})
	rapid.Check(t, func(r *rapid.T) {
		ini, err := load(t, strings.Join(rapid.SliceOf(words).Draw(r, "words"), ""))
		if outcome(ini, err) == "" {
			r.Fatal("neither")
		}
	})
}

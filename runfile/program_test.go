package runfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const someProgram = `likelihood:
  program: {run: "./a {file}", template: in/a.ini, match: '(\S+)', returns: chi2, link: [data, /opt/tables], reject: no, derived: {h: 'h (.*)'}}
`

func TestProgramSurvivesJSON(t *testing.T) {
	file := mustParse(t, someParams+"  h: {derived: true}\n"+someProgram)
	wantEqual(t, file.Likelihood.Program.File, "a.ini")
	wantEqual(t, mustParse(t, asJSON(t, file)), file)
}

func TestOnlyLoadReadsAnIniFile(t *testing.T) {
	folder := t.TempDir()
	ini, path := filepath.Join(folder, "a.ini"), filepath.Join(folder, "run.yaml")
	wantEqual(t, os.WriteFile(ini, []byte("param[x] = 1 0 2 0.1 0.1\nlinear_combination[s] = x\nprior[s] = 0 1"), 0o600), nil)
	wantEqual(t, os.WriteFile(path, []byte("params: a.ini\n"+someProgram), 0o600), nil)
	file, err := Load(path)
	wantEqual(t, err, nil)
	wantEqual(t, [][]string{file.Params.InputNames(), file.Params.DerivedNames()}, [][]string{{"x"}, {"h"}})

	_, sent := Parse([]byte("params: "+ini+"\nlikelihood: {pool: a}"), "sent")
	_, direct := Load(ini)
	wantEqual(t, os.WriteFile(path, []byte("params: a.ini\n"+someLikelihood), 0o600), nil)
	_, dropped := Load(path)
	for want, err := range map[string]error{"only nestling run can read": sent, "params: a.ini": direct, "only by CosmoMC itself": dropped} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

package chains

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// rows writes ten steps, of which the last seven are left after burn-in.
func rows(format string) string {
	var text strings.Builder
	for i := range 10 {
		fmt.Fprintf(&text, format, i, 10+i)
	}
	return text.String()
}

func array(shape string, values ...float64) string {
	header := fmt.Sprintf("{'descr': '<f8', 'fortran_order': False, 'shape': (%s), }\n", shape)
	data, _ := binary.Append([]byte("\x93NUMPY\x01\x00"+string(rune(len(header)))+"\x00"+header), binary.LittleEndian, values)
	return string(data)
}

func read(t *testing.T, path string, files map[string]string) (*Chain, error) {
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Read(filepath.Join(dir, path), []string{"a", "H0"})
}

func montePython(scale string) map[string]string {
	return map[string]string{
		"c__1.txt": rows("2  1.5\t%d\t%d\t0\t\n") + "# After 10 accepted steps: update proposal\n", "c_.paramnames": "A \t 2 A \nH0 \t H0 \nz \t z \n",
		"log.param": "data.parameters['A*']  = [1, None, None, 0.1, 2, 'nuisance', 'gaussian', 1, 3]\n" +
			"data.parameters[\"H0\"]=[7,-1,-1,1, " + scale + " ,'cosmo']\n# data.parameters['H0'] = [7, 0, 9, 1, 5, 'cosmo']\n" +
			"data.parameters['z'] = [1, None, None, 0, 1./3, 'derived']\n",
	}
}

func TestAScaleFactorHasToBeANumber(t *testing.T) {
	if _, err := read(t, ".", montePython("1./10")); err == nil || !strings.Contains(err.Error(), `gives H0 the scale factor "1./10"`) {
		t.Errorf("got %v", err)
	}
}

func TestChainsAsPeopleHaveThem(t *testing.T) {
	cobaya := "#  weight  minuslogpost  H0  chi2__bao  a\n" + rows(" 2  1.5  %[2]d  nan  %[1]d\n")
	getDist := map[string]string{
		"base_2018_1.txt": rows("2 1.5 0 %[2]d %[1]d\r\n"), "base_2018_2.txt": rows("2 1.5 0 %[2]d %[1]d\n"),
		"base_2018.paramnames": "\ufeffother\t\\Omega\r\nh0*\tH_0\r\n\r\nA a\r\n", "base_2018_lensing_1.txt": "not of this chain",
	}
	for name, test := range map[string]struct {
		path  string
		files map[string]string
		want  string // The count of samples, the first one, and its weight.
	}{
		"Cobaya by root":     {"c", map[string]string{"c.1.txt": cobaya, "c.2.txt": cobaya}, "14 [3 13] 2"},
		"Cobaya by a file":   {"c.2.txt", map[string]string{"c.1.txt": cobaya, "c.2.txt": cobaya}, "14 [3 13] 2"},
		"Cobaya by folder":   {".", map[string]string{"c.1.txt": cobaya, "c.minimum.txt": "1", "c.updated.yaml": ""}, "7 [3 13] 2"},
		"no-break spaces":    {"c", map[string]string{"c.txt": strings.Replace(cobaya, " ", "\u00a0", 10)}, "7 [3 13] 2"},
		"GetDist":            {"base_2018", getDist, "14 [3 13] 2"},
		"GetDist by names":   {"base_2018.paramnames", getDist, "14 [3 13] 2"},
		"burn-in removed":    {"c", map[string]string{"c.1.txt": cobaya, "c.properties.ini": "burn_removed = T\n"}, "10 [0 10] 2"},
		"MultiNest":          {"1-", map[string]string{"1-.txt": rows("0.1E+00 3 %d %d 7\n"), "1-summary.txt": "1"}, "10 [0 10] 0.1"},
		"PyMultiNest":        {"m", map[string]string{"m.txt": rows("0.1 3 %[2]d %[1]d\n"), "mparams.json": `["H0", "a"]`}, "10 [0 10] 0.1"},
		"equal weights":      {"mpost_equal_weights.dat", map[string]string{"mpost_equal_weights.dat": rows("%d %d -3.5\n")}, "10 [0 10] 1"},
		"CosmoSIS":           {"c.txt", map[string]string{"c.txt": "#cosmo--h0\tNUISANCE--A\tpost\n#sampler=emcee\n" + rows("%[2]d\t%[1]d\t-1\n")}, "7 [3 13] 1"},
		"a short name twice": {"c.txt", map[string]string{"c.txt": "#one--a two--a cosmo--h0\n" + rows("5 %d %d\n")}, "7 [NaN 13] 1"},
		"a whole name first": {"c.txt", map[string]string{"c.txt": "#one--a a H0\n" + rows("5 %d %d\n")}, "7 [3 13] 1"},
		"logs of weights":    {"c.txt", map[string]string{"c.txt": "#a H0 log_weight\n7 8 -inf\n1 1 -2001\n" + rows("%d %d -2000\n")}, "12 [7 8] 0"},
		"MontePython":        {".", montePython("1.e-1"), "7 [6 1.3] 2"},
		"a spreadsheet":      {"s.csv", map[string]string{"s.csv": "Fit 3\n\nA;b;Weight\n" + rows("%d;%d;0,5\n")}, "10 [0 NaN] 0.5"},
		"emcee":              {"e.npy", map[string]string{"e.npy": array("4, 1, 2", 0, 10, 1, 11, 2, 12, 3, 13)}, "3 [1 11] 1"},
		"emcee's older form": {"e.npy", map[string]string{"e.npy": array("1, 4, 2", 0, 10, 1, 11, 2, 12, 3, 13)}, "3 [1 11] 1"},
	} {
		c, err := read(t, test.path, test.files)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := fmt.Sprint(len(c.Weights), c.Values[:2], c.Weights[0]); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestBadChainsNameTheirCause(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"there is no":                 {},
		"none of the run's":           {"c.txt": "# weight x y\n" + rows("1 %d %d\n")},
		"too few":                     {"c.txt": rows("%d %d\n")},
		"the list beside it has 1":    {"c.txt": rows("1 2 %d %d\n"), "c.paramnames": "a"},
		"the list beside it has 0":    {"c.txt": rows("1 2 %d %d\n"), "c.paramnames": ""},
		"row 11 has 2 cells":          {"c.txt": rows("1 2 %d %d\n") + "1 2"},
		"neither a finite number nor": {"c.txt": "# a log_weight\n" + rows("%d %d\n") + "1 inf"},
		"negative weight":             {"c.txt": rows("-1 2 %d %d\n")},
		"last axis has to be the 2 s": {"c": array("1, 3", 1, 2, 3)},
	} {
		if _, err := read(t, "c", files); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

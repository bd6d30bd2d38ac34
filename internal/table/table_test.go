package table

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/nestling/nestling/internal/linalg"
)

// describe reads every column, as numbers or else as labels.
func describe(data string, header Header) (string, error) {
	t, err := Parse("t", []byte(data), header)
	if err != nil {
		return "", err
	}
	var parts []string
	for j, name := range t.Names {
		var column any
		if t.IsText(j) {
			column, err = t.Labels(j)
		} else {
			var m linalg.Matrix
			m, err = t.Numbers([]int{j})
			column = m.Data
		}
		if err != nil {
			return "", err
		}
		parts = append(parts, fmt.Sprint(name, column))
	}
	return strings.Join(parts, " "), nil
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const want = "x[1.5 -2 1250] y[3 0.004 5] kind[a b c a b]"
	for name, text := range map[string]string{
		"plain":               "x,y,kind\n1.5,3,a b\n-2,4e-3,c\n1250,5,a b",
		"Windows":             "\ufeffx,y,kind\r\n1.5,3,a b\r\n\r\n-2,4E-3,c\r\n,,\r\n1250,5,a b\r\n\r\n",
		"old Mac":             "x,y,kind\r1.5,3,a b\r-2,.004,c\r1250,5,a b\r",
		"semicolons":          "sep=;\nx;y;kind;\n1,5;3;a b;\n−2;0,004;c;\n1.250;5;a b;\n",
		"tabs":                "x\ty\tkind\n1.5\t3\ta b\n-2\t0.004\tc\n1250\t+5\ta b\n",
		"padded and quoted":   "\"x\", \"y\", \"kind\"\n1.5 , 3 , a b \n-2, 0.004, \"c\"\n\"1,250\", 5, \"a b\"\n",
		"title and margin":    ",Run 7 of 2024,,\n,,,\n,x,y,kind\n,1.5,3,a b\n,-2,0.004,c\n,1250,5,a b\n",
		"bare title":          "My fine table\n\nx,y,kind\n1.5,3,a b\n-2,0.004,c\n1250,5,a b\n",
		"Fortran":             "  x   y  kind\n 1.5D+00\t3 \"a b\" # a note\n  -2 4d-3 c  \n# 7 7 c\n1250 5 \"a b\"\n",
		"names in a comment":  "# by hand\n# x y kind\n# --- --- ---\n1.5 3 \"a b\"\n-2 0.004 c\n1250 5 \"a b\"\n",
		"spaces, with commas": "x y kind\n1,5 3 \"a b\"\n-2 0,004 c\n1250,0 5 \"a b\"\n",
	} {
		if got, err := describe(text, HeaderAuto); got != want {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestHeaders(t *testing.T) {
	for _, test := range []struct {
		text   string
		header Header
		want   string
	}{
		{"1,a\n2,b\n", HeaderAuto, "1[1 2] 2[a b]"},
		{"1,5;e\u0301;a\u00a0 b\n", HeaderAuto, "1[1.5] 2[é] 3[a b]"},
		{"k x\n\"#a\" 1\nb 2\n", HeaderAuto, "k[#a b] x[1 2]"},
		{"x\n1\n2\n", HeaderAuto, "x[1 2]"},
		{"x,y\n1,2\n", HeaderAuto, "x[1] y[2]"},
		{"0,1\n0.5,2\n", HeaderYes, "0[0.5] 1[2]"},
		{"0,1\n0.5,2\n", HeaderNo, "1[0 0.5] 2[1 2]"},
		{",x\n0,5\n1,6\n", HeaderAuto, "1[0 1] x[5 6]"},
		{"\"a\nb\",c\n1,5\" disk\n", HeaderAuto, "a b[1] c[5\" disk]"},
	} {
		if got, err := describe(test.text, test.header); got != test.want {
			t.Errorf("%q: got %s, %v", test.text, got, err)
		}
	}
}

func TestFaultsHaveTheirPlace(t *testing.T) {
	const rest = "5,6\n7,8\n9,1\n"
	for text, want := range map[string]string{
		"x,y\n\n1,\n" + rest:            "row 3, column 2 (y): the value is missing",
		"x,y\n1,NaN\n" + rest:           "row 2, column 2 (y): the value is missing (NaN)",
		"x,y\n#N/A,2\n" + rest:          "row 2, column 1 (x): the value is missing",
		"x,y\n1,2\n3,abc\n" + rest:      `row 3, column 2 (y): "abc" is not a number`,
		"x,y\nlow,high\n" + rest:        `row 2, column 1 (x): "low" is not a number`,
		"1,2\nx,y\n" + rest:             `row 2, column 1: "x" is not a number`,
		"NA,NA\n" + rest:                "row 1, column 1: the value is missing",
		"id,400\n" + rest:               "--header yes",
		"x,y\n1,1e999\n" + rest:         "not finite",
		"x,y\n1,0x10\n" + rest:          "not a number",
		"x,y\n1,2,3\n" + rest:           "row 2 has 3 cells, and the header has 2",
		"1 2 3\n4 5\n6 7 8\n":           "row 2 has 2 cells",
		"x\ty\tz\n1\t\t3\n4\t5\t6\n":    "row 2, column 2 (y): the value is missing",
		"x,k\n1,a\n2,\n3,b\n":           "row 3, column 2 (k): the value is missing",
		"x,k\n1,\"a\n2,b\n3,c\n":        "row 2 has a quote",
		"x;y\n1,250;2\n3;4\n":           "thousands separator",
		"x;y\n1.250;0,5\n0.5;4\n":       "thousands separator",
		"0,1,label\n0.5,2,a\n0.1,3,b\n": "--header yes or --header no",
		"x,k\n1,caf\xe9\n":              "UTF-8",
		"k,x\na,1\n#b,2\nc,3\n":         "row 3 starts with # but may be data",
		"x,y\n":                         "no rows",
		"\n# nothing\n":                 "no rows",
	} {
		_, err := describe(text, HeaderAuto)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestSelect(t *testing.T) {
	table, err := Parse("t", []byte("a,B,c:d,e,e\n1,2,3,4,5\n"), HeaderAuto)
	if err != nil {
		t.Fatal(err)
	}
	for choice, want := range map[string]string{
		"b": "[1]", "3": "[2]", "c:d": "[2]", "a:3": "[0 1 2]", "e": "both named", "z": "its columns are a, B", "6": "no column", "3:1": "backward",
	} {
		if columns, err := table.Select([]string{choice}); !strings.Contains(fmt.Sprint(columns, err), want) {
			t.Errorf("%s: got %v, %v", choice, columns, err)
		}
	}
}

func array(t *testing.T, name string) string {
	data, err := os.ReadFile("testdata/" + name + ".npy")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestArraysFromNumPy(t *testing.T) {
	var columns []string
	for j := range 12 {
		columns = append(columns, fmt.Sprintf("%d[%d %d]", j+1, j-6, j+6))
	}
	for _, name := range []string{"f2", "f4", "i1", "i8", "fortran"} {
		if got, err := describe(array(t, name), HeaderAuto); got != strings.Join(columns, " ") {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
	if got, err := describe(array(t, "records"), HeaderAuto); got != "Ω[1.5 -2] it's[200 3] kind[é two]" {
		t.Errorf("got %s, %v", got, err)
	}
	good := array(t, "i8")
	for data, want := range map[string]string{
		array(t, "complex"): "real numbers", good[:len(good)-1]: "promises", good[:40]: "damaged",
		strings.Replace(good, "(2, 3, 4), }"+strings.Repeat(" ", 20), "(2, 3, 4"+strings.Repeat("0", 20)+"), }", 1): "promises",
	} {
		if _, err := describe(data, HeaderAuto); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows, cols := rapid.IntRange(1, 5).Draw(t, "rows"), rapid.IntRange(1, 4).Draw(t, "cols")
		values := linalg.Matrix{Rows: rows, Cols: cols, Stride: cols, Data: rapid.SliceOfN(rapid.Float64(), rows*cols, rows*cols).Draw(t, "values")}
		path := rapid.SampledFrom([]string{"t.csv", "t.tsv", "t.npy"}).Draw(t, "path")
		var file bytes.Buffer
		if err := (Output{Names: []string{"a", "b", "c", "e"}[:cols], Values: values}).Write(&file, path); err != nil {
			t.Fatal(err)
		}
		table, err := Parse(path, file.Bytes(), HeaderAuto)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := table.Numbers([]int{0, 1, 2, 3}[:cols]); err != nil || !slices.Equal(got.Data, values.Data) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func TestTextStaysTextInASpreadsheet(t *testing.T) {
	var file bytes.Buffer
	values := linalg.Matrix{Rows: 2, Cols: 1, Stride: 1, Data: []float64{0, 1}}
	err := Output{Names: []string{"@x"}, Values: values, Labels: []string{"=1+1", "-1"}}.Write(&file, "")
	if err != nil || file.String() != "'@x\n'=1+1\n-1\n" {
		t.Errorf("got %q, %v", file.String(), err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("x;y\n1,5;a\n")
	f.Add("# a b\n1 \"2\"\n")
	f.Add(npyMagic + "\x01\x00\x1f\x00{'descr':'|u1','shape':(1,2,)}\nab")
	f.Fuzz(func(t *testing.T, text string) {
		for _, header := range []Header{HeaderAuto, HeaderYes} {
			if _, err := describe(text, header); err != nil && !strings.HasPrefix(err.Error(), "t: ") {
				t.Errorf("%v does not name the file", err)
			}
		}
	})
}

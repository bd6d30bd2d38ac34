package tests

import (
	"encoding/json"
	"fmt"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/nestling/nestling/internal/table"
)

// measurements has y = sin a + b/2 with noise of sd 0.05, a constant, and the sign of a as text.
func measurements(rows int) string {
	rng, text := rand.New(rand.NewPCG(1, 1)), "a,unit,b,y,side\n"
	for range rows {
		a, b := 4*rng.Float64()-2, 4*rng.Float64()-2
		text += fmt.Sprintf("%.4f,7,%.4f,%.4f,%s\n", a, b, math.Sin(a)+b/2+0.05*rng.NormFloat64(), map[bool]string{true: "far right", false: "left"}[a > 0])
	}
	return text
}

// cell reads a number from a table that nestling wrote.
func (s site) cell(text string, row int, column string) float64 {
	t, err := table.Parse("output", []byte(text), table.HeaderAuto)
	s.must(err)
	columns, err := t.Select([]string{column})
	s.must(err)
	values, err := t.Numbers(columns)
	s.must(err)
	return values.Data[row]
}

func TestNetRegression(t *testing.T) {
	s := newSite(t)
	s.write("data.csv", measurements(400))
	train := []string{"net", "train", "data.csv", "--ignore", "side", "--hidden", "6", "--starts", "1"}
	s.start(train...).exits(0)
	first := s.read("data.net/network.nestling")
	_, err := png.Decode(strings.NewReader(s.read("data.net/learning.png")))
	s.must(err)
	near(t, "the first iteration", s.cell(s.read("data.net/learning.csv"), 1, "iteration"), 1, 0)

	// Columns are matched by name, and without names by their place in either layout.
	for _, points := range []string{"B;note;A;unit\r\n1,0;hello;0;8\r\n", "0 7 1\n", "0,7,1,99,left\n"} {
		s.write("new.txt", points)
		answer := s.start("net", "predict", "data.net", "new.txt", "--gradient").exits(0).stdout.String()
		near(t, "y", s.cell(answer, 0, "y"), 0.5, 0.03)
		near(t, "its error", s.cell(answer, 0, "y_error"), 0.05, 0.01)
		near(t, "its slope", s.cell(answer, 0, "d_y/d_b"), 0.5, 0.1)
	}

	s.write("data.csv", strings.NewReplacer(",", ";", ".", ",", "\n", "\r\n;;;;\r\n").Replace(measurements(400)))
	s.start(train...).exits(0)
	if s.read("data.net/network.nestling") != first || s.read("data.net/previous.nestling") != first {
		t.Error("the same table in another spelling gave another network, or the earlier one was lost")
	}
}

func TestNetClassification(t *testing.T) {
	s := newSite(t)
	s.write("data.csv", measurements(200))
	s.write("check.csv", "side,b,a\nleft,0,-1\nfar right,0,1\nleft,0,1.5\n")
	var summary struct{ Confusion [][]int }
	output := s.start("net", "train", "data.csv", "--inputs", "a,b", "--hidden", "none", "--validation", "check.csv", "--json").exits(0)
	s.must(json.Unmarshal([]byte(output.stdout.String()), &summary))
	if got := s.read("data.net/confusion.csv"); got != "true/predicted,far right,left\nfar right,1,0\nleft,1,1\n" || summary.Confusion[1][0] != 1 {
		t.Errorf("the confusion table is %q, or %v", got, summary.Confusion)
	}
	if got := s.start("net", "predict", "data.net", "check.csv").exits(0).stdout.String(); !strings.HasPrefix(got, "class,p_far right,p_left\nleft,") {
		t.Errorf("it predicts %q", got)
	}
}

func TestNetEncodesAndDecodes(t *testing.T) {
	s := newSite(t)
	s.write("data.csv", measurements(200))
	s.start("net", "train", "data.csv", "--inputs", "a:b", "--features", "2", "--hidden", "none", "-o", "auto").exits(0)
	for _, features := range []string{"z.csv", "z.npy"} {
		s.start("net", "encode", "auto", "data.csv", "-o", features).exits(0)
		decoded := s.start("net", "decode", "auto", features).exits(0).stdout.String()
		for _, column := range []string{"a", "unit", "b"} {
			near(t, column, s.cell(decoded, 9, column), s.cell(measurements(200), 9, column), 1e-6)
		}
	}
}

func TestNetRefusesBadInput(t *testing.T) {
	s := newSite(t)
	s.write("data.csv", measurements(40))
	s.write("hole.csv", measurements(40)+"1,7,,2,left\n")
	s.write("typo.csv", "x,y\n1,2\n2,3\n3,4o\n4,5\n5,6\n")
	s.write("other.csv", "a,c\n1,2\n")
	s.start("net", "train", "data.csv", "--ignore", "side", "--iterations", "1").exits(0)
	for command, want := range map[string]string{
		"train hole.csv":                        "row 42, column 3 (b)",
		"train typo.csv":                        `row 4, column 2 (y): "4o" is not a number`,
		"train data.csv --outputs why":          "its columns are a, unit, b, y, side",
		"train data.csv --inputs a --outputs a": "name it once",
		"train data.csv --weights b":            "not a positive weight",
		"train data.csv --hidden 0":             "a hidden layer has",
		"train data.csv --out data.csv":         "choose another folder",
		"predict data.net other.csv":            `no column "unit"`,
		"predict data.csv data.net":             "not a nestling network",
		"predict data.net data.csv -o data.csv": "would overwrite",
		"encode data.net data.csv":              "only an autoencoder",
	} {
		s.start(append([]string{"net"}, strings.Fields(command)...)...).exits(2).says(want)
	}
}

func TestNetSavesWhenStopped(t *testing.T) {
	s := newSite(t)
	s.write("data.csv", measurements(400))
	p := s.start("net", "train", "data.csv", "--ignore", "side", "--starts", "100000", fmt.Sprint("--parent=", os.Getpid()))
	p.awaits(`(validation RMS)`)
	p.signal(os.Interrupt)
	p.exits(4).says("--from data.net")
	s.start("net", "train", "data.csv", "--ignore", "side", "--from", "data.net", "--iterations", "20").exits(0)
	near(t, "the error", s.cell(s.read("data.net/learning.csv"), 10, "validation_rms"), 0.05, 0.03)
}

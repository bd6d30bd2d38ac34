package nn

import (
	"bytes"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"testing"
)

func TestFileKeepsEverything(t *testing.T) {
	for _, task := range []Task{Regression, Classification, Autoencoder} {
		net, _, err := Train(randomData(rand.New(rand.NewPCG(1, 1)), 100), Config{Task: task, Iterations: 2, Starts: 1})
		if err != nil {
			t.Fatal(err)
		}
		f := &File{Network: net, Inputs: []string{"a", "b\n", "Ω"}, Outputs: make([]string, net.OutputCount()), Positions: []int{0, 1, 4}, Columns: 5}
		var saved bytes.Buffer
		if err := f.Write(&saved); err != nil {
			t.Fatal(err)
		}
		if got, err := Read(&saved); err != nil || !reflect.DeepEqual(got, f) {
			t.Errorf("%s: the file changed: %v", task, err)
		}
	}
}

func fixture(t *testing.T) string {
	data, err := os.ReadFile("testdata/format1.nestling")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// The fixture was trained on y = sin a + b/2, with noise of sd 0.05.
func TestFormat1IsStillRead(t *testing.T) {
	f, err := Read(strings.NewReader(fixture(t)))
	if err != nil {
		t.Fatal(err)
	}
	y, sd := f.Network.PredictWithErrors(dense(1, 2, []float64{1, -1}))
	if !(math.Abs(y.Data[0]-math.Sin(1)+0.5) < 0.03 && math.Abs(sd.Data[0]-0.05) < 0.01) || f.Inputs[1] != "b" {
		t.Errorf("it predicts %v ± %v from %v", y.Data, sd.Data, f.Inputs)
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	good := fixture(t)
	_, body, _ := strings.Cut(good, "\n")
	edited := func(from, to string) string {
		return string(container.Seal([]byte(strings.Replace(body, from, to, 1))))
	}
	for _, test := range [][2]string{
		{"a,b\n1,2\n", "not a nestling network"},
		{"nestling-emulator 1 5 x\n", "not a nestling network"},
		{"nestling-network 2 5 x\n", "upgrade"},
		{good[:len(good)/2], "cut short"},
		{strings.Replace(good, "tanh", "relu", 1), "checksum"},
		{edited("tanh", "cosh"), "cosh"},
		{edited(`"sizes":[2,`, `"sizes":[-9,`), "cannot have"},
		{edited(`"sizes":[2,`, `"sizes":[3,`), "not fit the layers"},
		{edited(`"spread_columns":`, `"spread_columns":1`), "error bars"},
		{edited(`"positions":[0`, `"positions":[9`), "names"},
		{edited(`"network":`, `"other":`), "no layers"},
	} {
		if _, err := Read(strings.NewReader(test[0])); err == nil || !strings.Contains(err.Error(), test[1]) {
			t.Errorf("got %v, want %q", err, test[1])
		}
	}
}

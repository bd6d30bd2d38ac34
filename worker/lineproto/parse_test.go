package lineproto

import (
	"bytes"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/nestling/nestling/internal/number"
	pb "github.com/nestling/nestling/proto/nestling/v1"
)

func TestNumbers(t *testing.T) {
	for text, want := range map[string]float64{
		"-inf": math.Inf(-1), "-Infinity": math.Inf(-1), "+Inf": math.Inf(1), "-1e999": math.Inf(-1),
		"1.5D+03": 1500, "1.5d3": 1500, "0.1-101": 0.1e-101, "-0.25+100": -0.25e100, "2.Q0": 2, "-.5": -0.5, "1.5E-003": 1.5e-3,
	} {
		if got, ok := number.Parse([]byte(text)); !ok || got != want {
			t.Errorf("%q reads as %v, %v; want %v", text, got, ok, want)
		}
	}
	for _, text := range []string{"NaN", "nan", "-nan"} {
		if got, ok := number.Parse([]byte(text)); !ok || !math.IsNaN(got) {
			t.Errorf("%q reads as %v, %v; want NaN", text, got, ok)
		}
	}
	for _, text := range []string{"1,5", "****", "1_0", "0x10", "1-2", "1.5-2.5", "[-1.5]", "np.float64(1.5)", "-", "1e"} {
		if got, ok := number.Parse([]byte(text)); ok {
			t.Errorf("%q reads as %v", text, got)
		}
	}
}

func TestRequestsReadBackExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		point := rapid.SliceOfN(rapid.Float64(), 1, 5).Draw(t, "point")
		var got []float64
		for field := range bytes.SplitSeq(bytes.TrimSuffix(appendRequest(nil, point, nil), []byte("\n")), []byte(" ")) {
			value, _ := number.Parse(field)
			got = append(got, value)
		}
		if !slices.Equal(got, point) {
			t.Fatalf("read back as %v", got)
		}
	})
	if got := string(appendRequest(nil, []float64{3, 12345678}, []int{1, 0})); got != "12345678 3\n" {
		t.Errorf("whole numbers are written as %q", got)
	}
}

// parse feeds text, in chunks, to an output that expects answers with one derived value.
func parse(text []byte, chunk, answers int, log io.Writer) *output {
	o := &output{log: log, derived: 1, expected: answers, batch: &pb.EvaluateResponse{Derived: make([]float64, answers)}}
	for part := range slices.Chunk(text, chunk) {
		o.consume(part)
	}
	return o
}

func TestGradientNeedsItsOwnLine(t *testing.T) {
	for _, line := range []string{"@lnL -1 2 @grad 3 4\n", "@grad 3 4 @lnL -1 2\n"} {
		if got := parse([]byte(line), 7, 1, io.Discard).batch.Errors; len(got) != 1 || !strings.Contains(got[0].Message, "a line of its own") {
			t.Errorf("%q gave the errors %v", line, got)
		}
	}
}

const transcript = "mail me@id.example or @lnLike\n @params a  b\r\n@id v1 (data 3)\n@ready\n" +
	"....@lnL-1.5 2\r\n@id late\n@error: bad @lnL 3\n @lnL -inf\n"

func TestTranscript(t *testing.T) {
	var log strings.Builder
	o := parse([]byte(transcript), 7, 3, &log)
	if !slices.Equal(o.params, []string{"a", "b"}) || o.identity != "v1 (data 3)" || !o.ready || o.broken != nil {
		t.Errorf("params = %q, identity = %q, ready = %v, broken = %v", o.params, o.identity, o.ready, o.broken)
	}
	want := &pb.EvaluateResponse{
		LogLikes: []float64{-1.5, math.NaN(), math.Inf(-1)}, Derived: []float64{2, 0, 0},
		Errors: []*pb.PointError{{Index: 1, Message: "bad @lnL 3"}},
	}
	if !proto.Equal(o.batch, want) {
		t.Errorf("answers = %v, want %v", o.batch, want)
	}
	if want := "mail me@id.example or @lnLike\n....\n@id late\n"; log.String() != want {
		t.Errorf("log = %q, want %q", log.String(), want)
	}
}

func FuzzOutput(f *testing.F) {
	f.Add([]byte(transcript), uint8(3))
	f.Add([]byte("@lnL 1.5D+03 0.1-101\n@lnL nan\n@lnL 1 2 3\n@error \xff\n"), uint8(0))
	f.Fuzz(func(t *testing.T, text []byte, chunk uint8) {
		whole, parts := parse(text, len(text)+1, 3, io.Discard), parse(text, int(chunk)+1, 3, io.Discard)
		if !proto.Equal(whole.batch, parts.batch) || whole.identity != parts.identity || (whole.broken == nil) != (parts.broken == nil) {
			t.Fatalf("read whole it gives %v, and in parts %v", whole.batch, parts.batch)
		}
		failed := 0
		for _, logLike := range whole.batch.LogLikes {
			if math.IsNaN(logLike) || math.IsInf(logLike, 1) {
				failed++
			}
		}
		if len(whole.batch.LogLikes) > min(3, bytes.Count(text, []byte("@"))) || failed != len(whole.batch.Errors) {
			t.Fatalf("the answers do not add up: %v", whole.batch)
		}
		whole.batch.Identity = whole.identity + whole.lastWords()
		if _, err := proto.Marshal(whole.batch); err != nil {
			t.Fatalf("the answers cannot be sent: %v", err)
		}
	})
}

func BenchmarkText(b *testing.B) {
	point := []float64{0.29771234567890123, 101.54321098765432}
	answer := []byte("@lnL -5.1356789012345678 0.59542469135780246\n")
	o := parse(nil, 1, 1, io.Discard)
	var line []byte
	b.ReportAllocs()
	for b.Loop() {
		line = appendRequest(line[:0], point, nil)
		o.answers, o.batch.LogLikes = 0, o.batch.LogLikes[:0]
		o.consume(answer)
	}
}

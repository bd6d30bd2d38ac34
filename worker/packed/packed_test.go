package packed

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"math"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	pb "github.com/nestling/nestling/proto/nestling/v1"
)

func frameOf(header string, values ...float64) []byte {
	frame := binary.LittleEndian.AppendUint32(nil, uint32(len(header)))
	frame = append(binary.LittleEndian.AppendUint32(frame, uint32(len(values))), header...)
	for _, value := range values {
		frame = binary.LittleEndian.AppendUint64(frame, math.Float64bits(value))
	}
	return frame
}

func TestValuesSurviveAnyCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		points := rapid.SliceOfN(rapid.Float64(), 1, 20).Draw(t, "points")
		frame := AppendRequest(nil, &pb.EvaluateRequest{Parameters: []string{"x"}, Points: points})
		if size, _, err := Split(frame[:rapid.IntRange(0, len(frame)-1).Draw(t, "cut")], false); size != 0 || err != nil {
			t.Fatalf("part of a frame gave %d bytes, %v", size, err)
		}
		_, whole, _ := Split(append(frame, 1, 2, 3), false)
		if answer, err := ParseAnswer(whole); err != nil || !slices.Equal(answer.values, points) {
			t.Fatalf("got %v, %v", answer, err)
		}
	})
}

func TestTextIsNoFrame(t *testing.T) {
	if _, _, err := Split([]byte("loading the data\n"), false); err == nil || !strings.Contains(err.Error(), "standard error") {
		t.Errorf("got %v", err)
	}
}

func TestAWrongCountIsACrash(t *testing.T) {
	answer, _ := ParseAnswer(frameOf("{}", 1, 2, 3))
	if got := answer.Response(&pb.EvaluateRequest{Numbers: []uint64{1, 2}, DerivedCount: 1}); got.Fault.GetKind() != pb.Fault_KIND_CRASHED {
		t.Errorf("got %v", got)
	}
}

func TestLinkPairsAnswersThatComeInAnotherOrder(t *testing.T) {
	const slots = 3
	near, far := net.Pipe()
	defer near.Close()
	link := NewLink(near, slots)
	var calls sync.WaitGroup
	for slot := range uint32(slots) {
		calls.Go(func() {
			request := &pb.EvaluateRequest{Slot: slot, Numbers: []uint64{0}, Parameters: []string{"x"}, Points: []float64{float64(slot)}}
			if got := link.Evaluate(t.Context(), request); !slices.Equal(got.LogLikes, []float64{-float64(slot)}) {
				t.Errorf("slot %d got %v", slot, got)
			}
		})
	}
	frames := bufio.NewScanner(far)
	frames.Split(Split)
	var requests []*Answer
	for len(requests) < slots && frames.Scan() {
		request, _ := ParseAnswer(frames.Bytes())
		requests = append(requests, request)
	}
	for _, request := range slices.Backward(requests) {
		if _, err := far.Write(frameOf(fmt.Sprintf(`{"slot": %d}`, request.header.Slot), -request.values[0])); err != nil {
			t.Error(err)
		}
	}
	calls.Wait()
}

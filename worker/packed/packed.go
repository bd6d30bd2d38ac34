// Package packed carries whole batches of points as raw doubles, for programs in
// which reading and printing numbers would cost more than the likelihood.
//
// A program prints the line "@packed", and reads and drops one byte. From then on
// its standard input and output hold only frames.
//
// A frame is two little-endian uint32, the length of a JSON header and a count of
// values, followed by the header and by the values as little-endian float64. A
// request's values are its points. An answer's are ln L of each point, then the
// derived values of each, and then any gradients.
//
// A request's header has "parameters", their names; "derived", a count; and "gradients", if those are
// of use. All of an answer's is optional: "errors", each with the "index" of a point and a "message";
// "seconds", the time that the batch took; the likelihood's "identity"; and "refused" or "crashed", with the
// reason why there are no values. Only a Link needs an answer to repeat its request's "slot".
package packed

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"

	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/worker"
)

const (
	prefixBytes = 8
	// MaxFrameBytes is the size of the largest answer.
	MaxFrameBytes = 64 << 20
)

type requestHeader struct {
	Slot       uint32   `json:"slot"`
	Parameters []string `json:"parameters"`
	Derived    uint32   `json:"derived"`
	Gradients  bool     `json:"gradients,omitempty"`
}

type answerHeader struct {
	Slot     uint32  `json:"slot"`
	Seconds  float64 `json:"seconds"`
	Identity string  `json:"identity"`
	Errors   []struct {
		Index   uint32 `json:"index"`
		Message string `json:"message"`
	} `json:"errors"`
	// Either of these is the reason why the batch has no values.
	Crashed string `json:"crashed"`
	Refused string `json:"refused"`
}

// AppendRequest appends the frame of a request.
func AppendRequest(dst []byte, request *pb.EvaluateRequest) []byte {
	header, _ := json.Marshal(requestHeader{request.Slot, request.Parameters, request.DerivedCount, request.WantsGradients}) // It cannot fail.
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(header)))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(request.Points)))
	dst = append(dst, header...)
	for _, value := range request.Points {
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(value))
	}
	return dst
}

// Split is a bufio.SplitFunc that cuts a stream into frames.
func Split(data []byte, _ bool) (size int, frame []byte, err error) {
	if len(data) < prefixBytes {
		return 0, nil, nil
	}
	size = prefixBytes + int(binary.LittleEndian.Uint32(data)) + 8*int(binary.LittleEndian.Uint32(data[4:]))
	switch {
	case size > MaxFrameBytes:
		return 0, nil, fmt.Errorf("the program wrote %q, which does not begin a frame of at most %d bytes; "+
			"after @packed, all else has to go to standard error", data[:min(len(data), 40)], MaxFrameBytes)
	case size > len(data):
		return 0, nil, nil
	}
	return size, data[:size], nil
}

// Answer is a decoded frame.
type Answer struct {
	header answerHeader
	values []float64
}

// ParseAnswer decodes a frame that Split gave.
func ParseAnswer(frame []byte) (*Answer, error) {
	end := prefixBytes + int(binary.LittleEndian.Uint32(frame))
	a := &Answer{values: make([]float64, (len(frame)-end)/8)}
	if err := json.Unmarshal(frame[prefixBytes:end], &a.header); err != nil {
		return nil, fmt.Errorf("the header of an answer cannot be read: %w", err)
	}
	for i := range a.values {
		a.values[i] = math.Float64frombits(binary.LittleEndian.Uint64(frame[end+8*i:]))
	}
	return a, nil
}

// Response pairs the answer with its request.
func (a *Answer) Response(request *pb.EvaluateRequest) *pb.EvaluateResponse {
	count := len(request.Numbers)
	want := count * (1 + int(request.DerivedCount))
	switch sloped := request.WantsGradients && len(a.values) == want+len(request.Points); {
	case a.header.Refused != "":
		return worker.Fault(pb.Fault_KIND_REFUSED, "%s", a.header.Refused)
	case a.header.Crashed != "":
		return worker.Fault(pb.Fault_KIND_CRASHED, "%s", a.header.Crashed)
	case len(a.values) != want && !sloped:
		return worker.Fault(pb.Fault_KIND_CRASHED, "the answer to %d points has %d values, not %d", count, len(a.values), want)
	}
	response := &pb.EvaluateResponse{
		LogLikes: a.values[:count:count], Derived: a.values[count:want], Gradients: a.values[want:],
		Seconds: a.header.Seconds, Identity: worker.Printable(a.header.Identity),
	}
	for _, failure := range a.header.Errors {
		response.Errors = append(response.Errors, &pb.PointError{Index: failure.Index, Message: worker.Printable(failure.Message)})
	}
	return response
}

package lineproto

import (
	"errors"
	"time"

	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/worker/packed"
)

// batchLeeway is added to the timeout of a packed batch, whose points cannot be
// timed one by one. A batch is sized to take much less, and one that overruns is
// sent again point by point.
const batchLeeway = time.Second

// errPacked ends the first exchange with a program that has printed @packed. The
// one byte that it has taken by then belongs to no frame.
var errPacked = errors.New("the program takes packed batches")

// runPacked sends the batch as one frame, which counts as one request.
func (x *exchange) runPacked() (*pb.EvaluateResponse, error) {
	x.mu.Lock()
	x.begun, x.progress, x.unread = time.Now(), time.Now(), false
	if len(x.request.Numbers) > 1 {
		x.progress = x.progress.Add(batchLeeway)
	}
	x.mu.Unlock()
	x.lines = packed.AppendRequest(x.lines[:0], x.request)
	if err := x.send(x.lines, 1); err != nil {
		return nil, err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	response := x.frame.Response(x.request)
	if response.Identity != "" {
		x.identity = response.Identity
	}
	return response, nil
}

// consumePacked takes the next bytes of standard output, once it holds frames.
func (o *output) consumePacked(chunk []byte) {
	o.partial = append(o.partial, chunk...)
	size, frame, err := packed.Split(o.partial, false)
	switch {
	case err != nil:
		o.broken = err
	case frame == nil:
	case o.answers == o.expected:
		o.broken = errSurplus
	case size < len(o.partial):
		o.broken = errors.New("the program wrote more after the frame of its answer; after @packed, all else has to go to standard error")
	default:
		o.frame, o.broken = packed.ParseAnswer(frame)
		o.answers++
		o.partial = o.partial[:0]
	}
}

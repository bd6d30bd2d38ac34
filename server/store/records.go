package store

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"
)

// The kinds of record in the log. Each starts with its kind as one byte.
// Integers are unsigned varints, and floats little-endian IEEE 754 doubles.
const (
	kindAnswer  = 'A' // number, point, logLike or penalty, derived values
	kindFailure = 'F' // number, point, length of the message, message
	kindSloped  = 'G' // as an answer, then the gradient
	kindWindow  = 'W' // step, size
	kindSlots   = 'S' // slots of the window before it
	kindAbandon = 'X' // first number abandoned
	kindTally   = 'T' // sent, abandoned, repeated, free, slow
)

// batchBytes bounds a row of the log, and so the time a reader holds its lock.
const batchBytes = 1 << 20

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(blobs ...[]byte) int64 {
	var sum uint32
	for _, blob := range blobs {
		sum = crc32.Update(sum, castagnoli, blob)
	}
	return int64(sum)
}

// Evaluation is one true call of the likelihood.
type Evaluation struct {
	Number  int
	Point   []float64 // In the unit cube.
	LogLike float64   // NaN if the call failed.
	Derived []float64 // Not stored for a failed call.
	Message string    // Why the call failed.
	// Gradient is that of ln L in the unit cube, or nil.
	Gradient []float64
	// Penalty, unless it is 0, is the finite value that made LogLike -Inf.
	Penalty float64
}

// Answer is what a sampler is told.
func (e *Evaluation) Answer() float64 { return cmp.Or(e.Penalty, e.LogLike) }

// Failed reports whether the call failed.
func (e *Evaluation) Failed() bool { return math.IsNaN(e.LogLike) }

// WindowChange says that the window took a new size after Step asks and tells, and for how many Slots.
type WindowChange struct {
	Step, Size, Slots int
}

// Tally counts a run's calls.
type Tally struct {
	// Sent is the number of the sampler's points that were handed to workers.
	Sent int
	// Abandoned counts other points that were sent, and that a resumed sampler
	// did not ask for again.
	Abandoned int
	// Repeated counts retries, copies and probes.
	Repeated int
	// Free counts those of Sent that cost no call after all: the prior's constraints
	// forbid them, or an earlier run had their values.
	Free int
	// Slow counts the calls that changed a slow parameter.
	Slow int
}

// Calls is the number of distinct points that went to the likelihood.
func (t Tally) Calls() int { return t.Sent + t.Abandoned - t.Free }

// buffer holds the records that wait for the next commit.
type buffer struct {
	full    [][]byte
	current []byte
}

func (b *buffer) begin(kind byte, integers ...int) {
	if len(b.current) >= batchBytes {
		b.full = append(b.full, b.current)
		b.current = make([]byte, 0, cap(b.current))
	}
	b.current = append(b.current, kind)
	for _, n := range integers {
		b.current = binary.AppendUvarint(b.current, uint64(n))
	}
}

func (b *buffer) evaluation(e *Evaluation) {
	if e.Failed() {
		b.begin(kindFailure, e.Number)
		b.current = appendFloats(b.current, e.Point...)
		b.current = append(binary.AppendUvarint(b.current, uint64(len(e.Message))), e.Message...)
		return
	}
	if e.Gradient == nil {
		b.begin(kindAnswer, e.Number)
	} else {
		b.begin(kindSloped, e.Number)
	}
	b.current = appendFloats(appendFloats(appendFloats(b.current, e.Point...), e.Answer()), e.Derived...)
	b.current = appendFloats(b.current, e.Gradient...)
}

// batches gives the records so far. Later ones do not change them.
func (b *buffer) batches() [][]byte {
	if len(b.current) == 0 {
		return slices.Clip(b.full)
	}
	return append(slices.Clip(b.full), b.current)
}

// take empties the buffer, and returns its batches.
func (b *buffer) take() [][]byte {
	batches := b.batches()
	b.full = nil
	if len(b.current) > 0 {
		b.current = make([]byte, 0, 2*len(b.current))
	}
	return batches
}

func appendFloats(dst []byte, values ...float64) []byte {
	for _, value := range values {
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(value))
	}
	return dst
}

// scanner reads the fields of records. Past the end it gives zeros and sets bad.
type scanner struct {
	rest []byte
	bad  bool
}

func (s *scanner) bytes(n int) []byte {
	if n > len(s.rest) {
		s.rest, s.bad = nil, true
		return nil
	}
	field := s.rest[:n]
	s.rest = s.rest[n:]
	return field
}

func (s *scanner) integer() int {
	value, width := binary.Uvarint(s.rest)
	if width <= 0 || value > math.MaxInt {
		s.rest, s.bad = nil, true
		return 0
	}
	s.rest = s.rest[width:]
	return int(value)
}

func (s *scanner) floats(dst []float64) {
	field := s.bytes(8 * len(dst))
	for i := range len(field) / 8 {
		dst[i] = math.Float64frombits(binary.LittleEndian.Uint64(field[8*i:]))
	}
}

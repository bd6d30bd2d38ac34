package method

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"

	"github.com/nestling/nestling/sampler"
)

// Revision rises whenever a saved field, or the course of any run, changes. A snapshot
// is a cache, and is of use only to the revision that made it. TestRevision enforces this.
const Revision = 5

// ErrRevision means that a snapshot is of another revision. Continue takes such a run up.
var ErrRevision = errors.New("the snapshot is of another revision of the sampler")

var header = fmt.Appendf(nil, "nestling-sampler %d\n", Revision)

// snapshot holds one of the two.
type snapshot struct {
	Pipeline *pipeline
	Screened *screened
}

func (s snapshot) encode() ([]byte, error) {
	encoded := bytes.NewBuffer(bytes.Clone(header))
	err := gob.NewEncoder(encoded).Encode(s)
	return encoded.Bytes(), err
}

func (p *pipeline) Snapshot() ([]byte, error) {
	p.Slots = p.history.Slots
	return snapshot{Pipeline: p}.encode()
}

// CanRestore reports whether a snapshot is of this revision.
func CanRestore(encoded []byte) bool { return bytes.HasPrefix(encoded, header) }

// Restore continues a run exactly. The history must be as it was at the snapshot.
func Restore(encoded []byte, history *sampler.History) (sampler.Sampler, error) {
	if !CanRestore(encoded) {
		return nil, ErrRevision
	}
	var s snapshot
	switch err := gob.NewDecoder(bytes.NewReader(encoded[len(header):])).Decode(&s); {
	case err != nil:
		return nil, fmt.Errorf("the sampler's snapshot is unreadable: %w", err)
	case s.Screened != nil:
		s.Screened.attach(history)
		return guardPrecision(s.Screened, history), nil
	case s.Pipeline == nil || !s.Pipeline.fits(history):
		return nil, errors.New("the sampler's snapshot refers to points that were not stored")
	}
	s.Pipeline.attach(history)
	return guardPrecision(s.Pipeline, history), nil
}

func (p *pipeline) fits(history *sampler.History) bool {
	explorer := p.present().nestedExplorer()
	return p.present().First <= history.Asked() && (explorer == nil || explorer.End() <= history.Asked())
}

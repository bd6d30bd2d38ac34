package method

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"

	"github.com/nestling/nestling/sampler"
)

// snapshotVersion rises when a saved field changes its name or meaning, and
// Restore then converts the older form. Gob drops what it does not know, so
// nothing else would notice.
const snapshotVersion = 1

// snapshot holds one kind of run.
type snapshot struct {
	Version   int
	Nested    *run
	Emulation *emulation
	Shortcut  *shortcut
	Screened  *screened
}

func (s snapshot) encode() ([]byte, error) {
	s.Version = snapshotVersion
	var encoded bytes.Buffer
	err := gob.NewEncoder(&encoded).Encode(s)
	return encoded.Bytes(), err
}

// Restore continues a run. The history must be as it was at the snapshot.
func Restore(encoded []byte, history *sampler.History) (sampler.Sampler, error) {
	var s snapshot
	err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&s)
	switch {
	case s.Version > snapshotVersion:
		return nil, fmt.Errorf("the sampler was saved in form %d by a later nestling, and this one reads form %d; upgrade it",
			s.Version, snapshotVersion)
	case err != nil:
		return nil, fmt.Errorf("the sampler's snapshot is unreadable: %w", err)
	case s.Screened != nil:
		s.Screened.attach(history)
		return newBounded(s.Screened, history), nil
	case s.Shortcut != nil:
		s.Shortcut.attach(history)
		return newBounded(s.Shortcut, history), nil
	case s.Emulation != nil:
		s.Emulation.attach(history)
		return newBounded(s.Emulation, history), nil
	case s.Nested == nil || s.Nested.Explorer.End() > history.Asked():
		return nil, errors.New("the sampler's snapshot refers to points that were not stored")
	}
	s.Nested.attach(history)
	return newBounded(s.Nested, history), nil
}

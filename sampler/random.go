package sampler

import "math/rand/v2"

// Random is a random stream that is saved with the state that holds it.
type Random struct {
	Source *rand.PCG
	stream *rand.Rand
}

// NewRandom returns one of a seed's independent streams.
func NewRandom(seed, stream uint64) Random {
	// Scrambling keeps neighboring seeds from starting in related states.
	scramble := rand.NewPCG(seed, stream)
	return Random{Source: rand.NewPCG(scramble.Uint64(), scramble.Uint64())}
}

// Stream draws from the source.
func (r *Random) Stream() *rand.Rand {
	if r.stream == nil {
		r.stream = rand.New(r.Source)
	}
	return r.stream
}

// Split draws the seed of a new stream from this one.
func (r *Random) Split() Random { return NewRandom(r.Stream().Uint64(), 0) }

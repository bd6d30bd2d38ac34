package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// elementwise emits a kernel whose body maps v(0) to v(0). The last few entries
// go through the same body, so a result does not depend on where its argument stood.
func (l level) elementwise(name string, body func()) {
	begin(name+l.name, "(x []float64)")
	entries, left := base("x"), length("x")
	consume(left, l.lanes, func() {
		VMOVUPD(at(entries), l.v(0))
		body()
		VMOVUPD(l.v(0), at(entries))
		advance(l.lanes, entries)
	})
	consume(left, 1, func() {
		VBROADCASTSD(at(entries), l.v(0))
		body()
		VMOVSD(x(0), at(entries))
		advance(1, entries)
	})
	end()
}

// number puts a constant in every lane of v(15).
func (l level) number(value float64) Op {
	VBROADCASTSD(constant(value), l.v(15))
	return l.v(15)
}

// reduce writes v(0) as n ln 2 + r. It leaves r in v(0), 2^(n+shift) in v(1) and
// (exp r - 1)/r in v(2). The power is zero when n + shift is -1023.
func (l level) reduce(shift float64) {
	const ln2High = 0.6931471803691238 // Short enough that its multiples are exact.
	const ln2Low = 1.9082149292705877e-10
	// Adding this rounds to a whole number, and leaves a biased exponent in the low bits.
	rounder := 3<<51 + 1023 + shift
	VBROADCASTSD(constant(rounder), l.v(2))
	VMOVAPD(l.v(2), l.v(1))
	VFMADD231PD(l.number(math.Log2E), l.v(0), l.v(1))
	VSUBPD(l.v(2), l.v(1), l.v(2))
	VPSLLQ(U8(52), l.v(1), l.v(1))
	VFNMADD231PD(l.number(ln2High), l.v(2), l.v(0))
	VFNMADD231PD(l.number(ln2Low), l.v(2), l.v(0))

	const degree = 13
	factorial := math.Gamma(degree + 1)
	VBROADCASTSD(constant(1/factorial), l.v(2))
	for k := degree; k > 1; k-- {
		factorial /= float64(k)
		VFMADD213PD(l.number(1/factorial), l.v(0), l.v(2))
	}
}

// exp is (2 exp r) 2^(n-1), which goes from a normal number straight to zero.
func (l level) exp() {
	l.elementwise("exp", func() {
		VMAXPD(l.v(0), l.number(-1022*math.Ln2), l.v(0))
		l.reduce(-1)
		VFMADD213PD(l.number(1), l.v(2), l.v(0))
		VADDPD(l.v(0), l.v(0), l.v(0))
		VMULPD(l.v(1), l.v(0), l.v(0))
	})
}

// tanh is e/(e+2) with e = exp(2|x|) - 1, which keeps its precision near zero.
func (l level) tanh() {
	l.elementwise("tanh", func() {
		VPSRLQ(U8(63), l.v(0), l.v(3))
		VPSLLQ(U8(63), l.v(3), l.v(3)) // The sign.
		VXORPD(l.v(3), l.v(0), l.v(0))
		VMINPD(l.v(0), l.number(20), l.v(0)) // Beyond this the result rounds to one.
		VADDPD(l.v(0), l.v(0), l.v(0))
		l.reduce(0)
		VMULPD(l.v(2), l.v(0), l.v(0))
		VSUBPD(l.number(1), l.v(1), l.v(2))
		VFMADD213PD(l.v(2), l.v(1), l.v(0))
		VADDPD(l.number(2), l.v(0), l.v(1))
		VDIVPD(l.v(1), l.v(0), l.v(0))
		VXORPD(l.v(3), l.v(0), l.v(0))
	})
}

func (l level) sqrt() {
	l.elementwise("sqrt", func() { VSQRTPD(l.v(0), l.v(0)) })
}

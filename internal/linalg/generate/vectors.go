package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// emitDot leaves an inner product in x(0), and both pointers just past their entries.
func (l level) emitDot(a, b, count reg.Register) {
	for i := range 4 {
		l.zero(i)
	}
	for _, vectors := range []int{4, 1} {
		consume(count, vectors*l.lanes, func() {
			for i := range vectors {
				VMOVUPD(l.vector(a, i), l.v(4+i))
				VFMADD231PD(l.vector(b, i), l.v(4+i), l.v(i))
			}
			advance(vectors*l.lanes, a, b)
		})
	}
	VADDPD(l.v(1), l.v(0), l.v(0))
	VADDPD(l.v(3), l.v(2), l.v(2))
	VADDPD(l.v(2), l.v(0), l.v(0))
	if l.lanes == 8 {
		VEXTRACTF64X4(U8(1), l.v(0), y(1))
		VADDPD(y(1), y(0), y(0))
	}
	VEXTRACTF128(U8(1), y(0), x(1))
	VADDPD(x(1), x(0), x(0))
	VHADDPD(x(0), x(0), x(0))
	consume(count, 1, func() {
		VMOVSD(at(a), x(4))
		VFMADD231SD(at(b), x(4), x(0))
		advance(1, a, b)
	})
}

func (l level) dot() {
	begin("dot"+l.name, "(x, y []float64) float64")
	l.emitDot(base("x"), base("y"), length("x"))
	VZEROUPPER()
	Store(x(0), ReturnIndex(0))
	RET()
}

// emitAddScaled takes its scale from v(0).
func (l level) emitAddScaled(dst, src, count reg.Register) {
	for _, vectors := range []int{4, 1} {
		consume(count, vectors*l.lanes, func() {
			for i := range vectors {
				VMOVUPD(l.vector(dst, i), l.v(1+i))
				VFMADD231PD(l.vector(src, i), l.v(0), l.v(1+i))
				VMOVUPD(l.v(1+i), l.vector(dst, i))
			}
			advance(vectors*l.lanes, dst, src)
		})
	}
	consume(count, 1, func() {
		VMOVSD(at(dst), x(1))
		VFMADD231SD(at(src), x(0), x(1))
		VMOVSD(x(1), at(dst))
		advance(1, dst, src)
	})
}

func (l level) addScaled() {
	begin("addScaled"+l.name, "(dst []float64, scale float64, x []float64)")
	l.broadcastParam("scale", 0)
	l.emitAddScaled(base("dst"), base("x"), length("dst"))
	end()
}

func (l level) forward() {
	begin("forward"+l.name, "(lower []float64, stride int, x []float64)")
	row, step, unknowns, left, i := base("lower"), stride("stride"), base("x"), length("x"), counter()
	withoutDenormals(func() {
		consume(left, 1, func() {
			diagonal, unknown := clone(row), clone(unknowns)
			l.emitDot(diagonal, unknown, clone(i))
			VMOVSD(at(unknown), x(1))
			VSUBSD(x(0), x(1), x(1))
			VDIVSD(at(diagonal), x(1), x(1))
			VMOVSD(x(1), at(unknown))
			ADDQ(step, row)
			INCQ(i)
		})
	})
	end()
}

func (l level) backward() {
	begin("backward"+l.name, "(lower []float64, stride int, x []float64)")
	row, step, unknowns, left := base("lower"), stride("stride"), base("x"), length("x")
	size := clone(step)
	IMULQ(left, size)
	ADDQ(size, row)
	withoutDenormals(func() {
		consume(left, 1, func() {
			i := clone(left)
			DECQ(i)
			SUBQ(step, row)
			VMOVSD(at(unknowns).Idx(i, 8), x(1))
			VDIVSD(at(row).Idx(i, 8), x(1), x(1))
			VMOVSD(x(1), at(unknowns).Idx(i, 8))
			l.zero(0)
			VSUBSD(x(1), x(0), x(0))
			VBROADCASTSD(x(0), l.v(0))
			l.emitAddScaled(clone(unknowns), clone(row), i)
		})
	})
	end()
}

// A block of points is linalg's lanes wide.
const blockPoints = 16

// eachBlock sums into the first registers over the axes of each block of points.
// The body is given the block's coordinates on an axis, and the center's in v(15).
func (l level) eachBlock(start func(), body func(coordinates reg.Register)) {
	dst, left, data, step := base("dst"), length("dst"), base("data"), length("dst")
	SHLQ(U8(3), step)
	consume(left, blockPoints, func() {
		for i := range blockPoints / l.lanes {
			l.zero(i)
		}
		start()
		coordinates, center := clone(data), base("center")
		consume(length("center"), 1, func() {
			VBROADCASTSD(at(center), l.v(15))
			body(coordinates)
			ADDQ(step, coordinates)
			advance(1, center)
		})
		for i := range blockPoints / l.lanes {
			VMOVUPD(l.v(i), l.vector(dst, i))
		}
		advance(blockPoints, dst, data)
	})
	end()
}

func (l level) squaredDistances() {
	begin("squaredDistances"+l.name, "(dst, data, center []float64)")
	l.eachBlock(func() {}, func(coordinates reg.Register) {
		for i := range blockPoints / l.lanes {
			VSUBPD(l.vector(coordinates, i), l.v(15), l.v(4+i))
			VFMADD231PD(l.v(4+i), l.v(4+i), l.v(i))
		}
	})
}

// mahalanobis keeps a block's offsets from the center in scratch.
func (l level) mahalanobis() {
	begin("mahalanobis"+l.name, "(dst, data, center, whiten, scratch []float64)")
	vectors, d, row, j := blockPoints/l.lanes, length("center"), GP64(), GP64()
	l.eachBlock(func() {
		Load(Param("whiten").Base(), row)
		XORQ(j, j)
	}, func(coordinates reg.Register) {
		offsets, entry := base("scratch"), clone(row)
		for i := range vectors {
			l.zero(4 + i)
		}
		consume(clone(j), 1, func() {
			VBROADCASTSD(at(entry), l.v(8))
			for i := range vectors {
				VFMADD231PD(l.vector(offsets, i), l.v(8), l.v(4+i))
			}
			advance(blockPoints, offsets)
			advance(1, entry)
		})
		VBROADCASTSD(at(entry), l.v(8))
		for i := range vectors {
			VMOVUPD(l.vector(coordinates, i), l.v(9))
			VSUBPD(l.v(15), l.v(9), l.v(9))
			VMOVUPD(l.v(9), l.vector(offsets, i))
			VFMADD231PD(l.v(9), l.v(8), l.v(4+i))
			VFMADD231PD(l.v(4+i), l.v(4+i), l.v(i))
		}
		LEAQ(at(row).Idx(d, 8), row)
		INCQ(j)
	})
}

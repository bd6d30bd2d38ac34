package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A tile has six rows of two vectors, and is held in the first twelve registers.
const tileRows, tileVectors = 6, 2

func (l level) tile(row, vector int) reg.Register { return l.v(row*tileVectors + vector) }

// strip addresses the six rows of a matrix that a tile spans.
type strip struct{ top, middle, step reg.Register }

func newStrip(top, step reg.Register) strip {
	middle := GP64()
	LEAQ(at(top).Idx(step, 2), middle)
	ADDQ(step, middle)
	return strip{top, middle, step}
}

func (s strip) entry(row, column int) Mem {
	address := at([]reg.Register{s.top, s.middle}[row/3]).Offset(8 * column)
	if row%3 == 0 {
		return address
	}
	return address.Idx(s.step, uint8(row%3))
}

func (s strip) advance(columns int) { advance(columns, s.top, s.middle) }

// eachTile multiplies the strip a by each panel in turn. When finish runs the
// tile holds the product, and its arguments point just past what was multiplied.
func (l level) eachTile(start func(), finish func(a strip, panel reg.Register)) {
	panels, step, left := base("panels"), stride("aStride"), integer("count")
	withoutDenormals(func() {
		consume(left, 1, func() {
			start()
			for i := range tileRows * tileVectors {
				l.zero(i)
			}
			a, panel, depth := newStrip(base("a"), step), clone(panels), integer("depth")
			for _, unroll := range []int{4, 1} {
				consume(depth, unroll, func() {
					for k := range unroll {
						l.addOuterProduct(a, panel, k)
					}
					a.advance(unroll)
					advance(unroll*tileVectors*l.lanes, panel)
				})
			}
			finish(a, panel)
			ADDQ(stride("panelSize"), panels)
		})
	})
	end()
}

func (l level) addOuterProduct(a strip, panel reg.Register, k int) {
	for v := range tileVectors {
		VMOVUPD(l.vector(panel, k*tileVectors+v), l.v(12+v))
	}
	for row := range tileRows {
		scale := l.v(14 + row%2)
		VBROADCASTSD(a.entry(row, k), scale)
		for v := range tileVectors {
			VFMADD231PD(l.v(12+v), scale, l.tile(row, v))
		}
	}
}

func (l level) multiplyStrip() {
	begin("multiplyStrip"+l.name,
		"(c []float64, cStride int, alpha float64, a []float64, aStride int, panels []float64, panelSize, count, depth int)")
	c := newStrip(base("c"), stride("cStride"))
	l.eachTile(func() {
		for row := range tileRows {
			for v := range tileVectors {
				PREFETCHT0(c.entry(row, (v+1)*l.lanes-1))
			}
		}
	}, func(strip, reg.Register) {
		alpha, _ := Param("alpha").Resolve()
		VBROADCASTSD(alpha.Addr, l.v(15))
		for row := range tileRows {
			for v := range tileVectors {
				VFMADD213PD(c.entry(row, v*l.lanes), l.v(15), l.tile(row, v))
				VMOVUPD(l.tile(row, v), c.entry(row, v*l.lanes))
			}
		}
		c.advance(tileVectors * l.lanes)
	})
}

func (l level) solveStrip() {
	begin("solveStrip"+l.name, "(a []float64, aStride int, panels []float64, panelSize, count, depth int)")
	l.eachTile(func() {}, func(a strip, panel reg.Register) {
		for row := range tileRows {
			VMOVSD(constant(1), x(14))
			VDIVSD(a.entry(row, row), x(14), x(14))
			VBROADCASTSD(x(14), l.v(14))
			for v := range tileVectors {
				unknown := l.vector(panel, row*tileVectors+v)
				VMOVUPD(unknown, l.v(12+v))
				VSUBPD(l.tile(row, v), l.v(12+v), l.v(12+v))
				VMULPD(l.v(14), l.v(12+v), l.v(12+v))
				VMOVUPD(l.v(12+v), unknown)
			}
			for below := row + 1; below < tileRows; below++ {
				VBROADCASTSD(a.entry(below, row), l.v(15))
				for v := range tileVectors {
					VFMADD231PD(l.v(12+v), l.v(15), l.tile(below, v))
				}
			}
		}
	})
}

func (l level) copyPanel() {
	begin("copyPanel"+l.name, "(dst []float64, dstStride int, src []float64, srcStride, rows int)")
	dst, dstStep, src, srcStep := base("dst"), stride("dstStride"), base("src"), stride("srcStride")
	consume(integer("rows"), 1, func() {
		for v := range tileVectors {
			VMOVUPD(l.vector(src, v), l.v(v))
			VMOVUPD(l.v(v), l.vector(dst, v))
		}
		ADDQ(dstStep, dst)
		ADDQ(srcStep, src)
	})
	end()
}

// transpose moves squares of four by four. Memory bounds its speed, so both levels use it.
func transpose() {
	begin("transposeAVX2", "(dst []float64, dstStride int, src []float64, srcStride, rows, cols int)")
	dst, dstStep, src, srcStep := base("dst"), stride("dstStride"), base("src"), stride("srcStride")
	consume(integer("rows"), 4, func() {
		from, to := newStrip(clone(src), srcStep), clone(dst)
		consume(integer("cols"), 4, func() {
			for half := range 2 {
				for row := range 2 {
					VMOVUPD(from.entry(row, 2*half), x(row))
					VINSERTF128(U8(1), from.entry(row+2, 2*half), y(row), y(row))
				}
				VUNPCKLPD(y(1), y(0), y(2))
				VUNPCKHPD(y(1), y(0), y(3))
				VMOVUPD(y(2), at(to))
				VMOVUPD(y(3), at(to).Idx(dstStep, 1))
				LEAQ(at(to).Idx(dstStep, 2), to)
			}
			from.advance(4)
		})
		LEAQ(at(src).Idx(srcStep, 4), src)
		advance(4, dst)
	})
	end()
}

// Generate writes linalg's assembly. Each kernel is described once, in terms of
// the vector width, and emitted for AVX2 and for AVX-512. What a kernel computes
// is documented at its pure-Go twin.
//
// This is a module of its own, so that nestling does not depend on avo.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// level is an instruction set.
type level struct {
	name  string
	lanes int // Numbers in a vector.
}

func main() {
	for _, l := range []level{{"AVX2", 4}, {"AVX512", 8}} {
		l.dot()
		l.addScaled()
		l.forward()
		l.backward()
		l.exp()
		l.tanh()
		l.sqrt()
		l.mahalanobis()
		l.squaredDistances()
		l.multiplyStrip()
		l.solveStrip()
		l.copyPanel()
	}
	transpose()
	Generate()
}

var registers = []reg.VecPhysical{
	reg.X0, reg.X1, reg.X2, reg.X3, reg.X4, reg.X5, reg.X6, reg.X7,
	reg.X8, reg.X9, reg.X10, reg.X11, reg.X12, reg.X13, reg.X14, reg.X15,
}

// v is vector register i. Both levels use the same sixteen.
func (l level) v(i int) reg.Register {
	if l.lanes == 8 {
		return registers[i].AsZ()
	}
	return y(i)
}

// x and y are the low two and four lanes of vector register i.
func x(i int) reg.Register { return registers[i] }
func y(i int) reg.Register { return registers[i].AsY() }

func (l level) zero(i int) { VXORPD(l.v(i), l.v(i), l.v(i)) }

// vector addresses the ith vector from a pointer.
func (l level) vector(pointer reg.Register, i int) Mem {
	return Mem{Base: pointer, Disp: 8 * l.lanes * i}
}

func at(pointer reg.Register) Mem { return Mem{Base: pointer} }

// advance moves pointers on by some float64s.
func advance(count int, pointers ...reg.Register) {
	for _, pointer := range pointers {
		ADDQ(U32(8*count), pointer)
	}
}

func begin(name, signature string) {
	TEXT(name, NOSPLIT, "func"+signature)
	Pragma("noescape")
	labels = 0
}

func end() {
	VZEROUPPER()
	RET()
}

func base(name string) reg.Register    { return Load(Param(name).Base(), GP64()) }
func length(name string) reg.Register  { return Load(Param(name).Len(), GP64()) }
func integer(name string) reg.Register { return Load(Param(name), GP64()) }

// stride loads a count of float64s as bytes.
func stride(name string) reg.Register {
	bytes := integer(name)
	SHLQ(U8(3), bytes)
	return bytes
}

func (l level) broadcastParam(name string, to int) {
	Load(Param(name), x(to))
	VBROADCASTSD(x(to), l.v(to))
}

func clone(from reg.Register) reg.Register {
	to := GP64()
	MOVQ(from, to)
	return to
}

func counter() reg.Register {
	count := GP64()
	XORQ(count, count)
	return count
}

var labels int

// consume emits: for ; count >= step; count -= step { body }.
func consume(count reg.Register, step int, body func()) {
	labels++
	loop, done := fmt.Sprint("loop", labels), fmt.Sprint("done", labels)
	CMPQ(count, U8(step))
	JL(LabelRef(done))
	Label(loop)
	body()
	SUBQ(U8(step), count)
	CMPQ(count, U8(step))
	JGE(LabelRef(loop))
	Label(done)
}

// withoutDenormals runs body with denormal inputs and results taken as zero,
// since each can cost a hundred cycles. Go never preempts assembly, so no other
// code sees the mode.
func withoutDenormals(body func()) {
	const flushToZero, denormalsAreZero = 1 << 15, 1 << 6
	saved, changed, mode := AllocLocal(4), AllocLocal(4), GP32()
	VSTMXCSR(saved)
	MOVL(saved, mode)
	ORL(U32(flushToZero|denormalsAreZero), mode)
	MOVL(mode, changed)
	VLDMXCSR(changed)
	body()
	VLDMXCSR(saved)
}

var constants = map[float64]Mem{}

func constant(value float64) Mem {
	if _, ok := constants[value]; !ok {
		constants[value] = ConstData(fmt.Sprint("constant", len(constants)), F64(value))
	}
	return constants[value]
}

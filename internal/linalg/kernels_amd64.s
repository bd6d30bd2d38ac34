#include "textflag.h"

// func dotAVX2(x, y []float64) float64
TEXT ·dotAVX2(SB), NOSPLIT, $0-56
	MOVQ   x_base+0(FP), SI
	MOVQ   x_len+8(FP), CX
	MOVQ   y_base+24(FP), DI
	VXORPD Y0, Y0, Y0
	VXORPD Y1, Y1, Y1
	VXORPD Y2, Y2, Y2
	VXORPD Y3, Y3, Y3

sixteen:
	CMPQ        CX, $16
	JL          four
	VMOVUPD     0(SI), Y4
	VFMADD231PD 0(DI), Y4, Y0
	VMOVUPD     32(SI), Y5
	VFMADD231PD 32(DI), Y5, Y1
	VMOVUPD     64(SI), Y6
	VFMADD231PD 64(DI), Y6, Y2
	VMOVUPD     96(SI), Y7
	VFMADD231PD 96(DI), Y7, Y3
	ADDQ        $128, SI
	ADDQ        $128, DI
	SUBQ        $16, CX
	JMP         sixteen

four:
	CMPQ        CX, $4
	JL          reduce
	VMOVUPD     (SI), Y4
	VFMADD231PD (DI), Y4, Y0
	ADDQ        $32, SI
	ADDQ        $32, DI
	SUBQ        $4, CX
	JMP         four

reduce:
	VADDPD       Y1, Y0, Y0
	VADDPD       Y3, Y2, Y2
	VADDPD       Y2, Y0, Y0
	VEXTRACTF128 $1, Y0, X1
	VADDPD       X1, X0, X0
	VHADDPD      X0, X0, X0

one:
	TESTQ       CX, CX
	JE          done
	VMOVSD      (SI), X4
	VFMADD231SD (DI), X4, X0
	ADDQ        $8, SI
	ADDQ        $8, DI
	DECQ        CX
	JMP         one

done:
	VZEROUPPER
	MOVSD X0, ret+48(FP)
	RET

// func addScaledAVX2(dst []float64, scale float64, x []float64)
TEXT ·addScaledAVX2(SB), NOSPLIT, $0-56
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), CX
	VBROADCASTSD scale+24(FP), Y0
	MOVQ         x_base+32(FP), SI

eight:
	CMPQ        CX, $8
	JL          one
	VMOVUPD     (DI), Y1
	VMOVUPD     32(DI), Y2
	VFMADD231PD (SI), Y0, Y1
	VFMADD231PD 32(SI), Y0, Y2
	VMOVUPD     Y1, (DI)
	VMOVUPD     Y2, 32(DI)
	ADDQ        $64, SI
	ADDQ        $64, DI
	SUBQ        $8, CX
	JMP         eight

one:
	TESTQ       CX, CX
	JE          done
	VMOVSD      (DI), X1
	VFMADD231SD (SI), X0, X1
	VMOVSD      X1, (DI)
	ADDQ        $8, SI
	ADDQ        $8, DI
	DECQ        CX
	JMP         one

done:
	VZEROUPPER
	RET

// The least argument, 1/ln 2, ln 2 in two parts, and then 1/k! from k = 13 down.
DATA expTable<>+0(SB)/8, $(-708.0)
DATA expTable<>+8(SB)/8, $1.4426950408889634
DATA expTable<>+16(SB)/8, $0.6931471803691238
DATA expTable<>+24(SB)/8, $1.9082149292705877e-10
DATA expTable<>+32(SB)/8, $1.6059043836821613e-10
DATA expTable<>+40(SB)/8, $2.08767569878681e-09
DATA expTable<>+48(SB)/8, $2.505210838544172e-08
DATA expTable<>+56(SB)/8, $2.755731922398589e-07
DATA expTable<>+64(SB)/8, $2.7557319223985893e-06
DATA expTable<>+72(SB)/8, $2.48015873015873e-05
DATA expTable<>+80(SB)/8, $0.0001984126984126984
DATA expTable<>+88(SB)/8, $0.001388888888888889
DATA expTable<>+96(SB)/8, $0.008333333333333333
DATA expTable<>+104(SB)/8, $0.041666666666666664
DATA expTable<>+112(SB)/8, $0.16666666666666666
DATA expTable<>+120(SB)/8, $0.5
DATA expTable<>+128(SB)/8, $1.0
GLOBL expTable<>(SB), RODATA|NOPTR, $136

#define HORNER(offset) VBROADCASTSD expTable<>+offset(SB), Y4; VFMADD213PD Y4, Y0, Y3

// func expAVX2(x []float64)
// With x = n ln 2 + r, exp x is the Taylor series in r with n added to its exponent.
TEXT ·expAVX2(SB), NOSPLIT, $0-24
	MOVQ         x_base+0(FP), SI
	MOVQ         x_len+8(FP), CX
	VBROADCASTSD expTable<>+0(SB), Y8
	VBROADCASTSD expTable<>+8(SB), Y9
	VBROADCASTSD expTable<>+16(SB), Y10
	VBROADCASTSD expTable<>+24(SB), Y11

four:
	CMPQ         CX, $4
	JL           done
	VMOVUPD      (SI), Y0
	VCMPPD       $13, Y8, Y0, Y1          // Mask of the lanes that do not underflow.
	VMAXPD       Y8, Y0, Y0
	VMULPD       Y9, Y0, Y2
	VROUNDPD     $0, Y2, Y2               // n
	VFNMADD231PD Y10, Y2, Y0
	VFNMADD231PD Y11, Y2, Y0              // r
	VBROADCASTSD expTable<>+32(SB), Y3
	HORNER(40)
	HORNER(48)
	HORNER(56)
	HORNER(64)
	HORNER(72)
	HORNER(80)
	HORNER(88)
	HORNER(96)
	HORNER(104)
	HORNER(112)
	HORNER(120)
	HORNER(128)
	HORNER(128)
	VCVTPD2DQY   Y2, X2
	VPMOVSXDQ    X2, Y2
	VPSLLQ       $52, Y2, Y2
	VPADDQ       Y2, Y3, Y3
	VANDPD       Y1, Y3, Y3
	VMOVUPD      Y3, (SI)
	ADDQ         $32, SI
	SUBQ         $4, CX
	JMP          four

done:
	VZEROUPPER
	RET

// func mahalanobisAVX2(dst, data, center, whiten, scratch []float64)
// Sixteen points at a time; scratch holds their offsets from the center.
TEXT ·mahalanobisAVX2(SB), NOSPLIT, $0-120
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	LEAQ (CX*8), R8              // Bytes from one axis to the next.
	MOVQ data_base+24(FP), SI
	MOVQ center_base+48(FP), R9
	MOVQ center_len+56(FP), R10

block:
	TESTQ  CX, CX
	JE     done
	VXORPD Y0, Y0, Y0
	VXORPD Y1, Y1, Y1
	VXORPD Y2, Y2, Y2
	VXORPD Y3, Y3, Y3
	MOVQ   SI, R11                 // Axis j of the block.
	MOVQ   whiten_base+72(FP), R12 // Row j of the matrix.
	XORQ   AX, AX                  // j

row:
	MOVQ         scratch_base+96(FP), DX
	VXORPD       Y4, Y4, Y4
	VXORPD       Y5, Y5, Y5
	VXORPD       Y6, Y6, Y6
	VXORPD       Y7, Y7, Y7
	XORQ         BX, BX

column:
	VBROADCASTSD (R12)(BX*8), Y8
	CMPQ         BX, AX
	JE           diagonal
	VFMADD231PD  0(DX), Y8, Y4
	VFMADD231PD  32(DX), Y8, Y5
	VFMADD231PD  64(DX), Y8, Y6
	VFMADD231PD  96(DX), Y8, Y7
	ADDQ         $128, DX
	INCQ         BX
	JMP          column

diagonal:
	VBROADCASTSD (R9)(AX*8), Y9
	VMOVUPD      0(R11), Y10
	VSUBPD       Y9, Y10, Y10
	VMOVUPD      Y10, 0(DX)
	VFMADD231PD  Y10, Y8, Y4
	VFMADD231PD  Y4, Y4, Y0
	VMOVUPD      32(R11), Y10
	VSUBPD       Y9, Y10, Y10
	VMOVUPD      Y10, 32(DX)
	VFMADD231PD  Y10, Y8, Y5
	VFMADD231PD  Y5, Y5, Y1
	VMOVUPD      64(R11), Y10
	VSUBPD       Y9, Y10, Y10
	VMOVUPD      Y10, 64(DX)
	VFMADD231PD  Y10, Y8, Y6
	VFMADD231PD  Y6, Y6, Y2
	VMOVUPD      96(R11), Y10
	VSUBPD       Y9, Y10, Y10
	VMOVUPD      Y10, 96(DX)
	VFMADD231PD  Y10, Y8, Y7
	VFMADD231PD  Y7, Y7, Y3
	ADDQ         R8, R11
	LEAQ         (R12)(R10*8), R12
	INCQ         AX
	CMPQ         AX, R10
	JL           row

	VMOVUPD Y0, 0(DI)
	VMOVUPD Y1, 32(DI)
	VMOVUPD Y2, 64(DI)
	VMOVUPD Y3, 96(DI)
	ADDQ    $128, DI
	ADDQ    $128, SI
	SUBQ    $16, CX
	JMP     block

done:
	VZEROUPPER
	RET

// func squaredDistancesAVX2(dst, data, center []float64)
TEXT ·squaredDistancesAVX2(SB), NOSPLIT, $0-72
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	LEAQ (CX*8), R8
	MOVQ data_base+24(FP), SI
	MOVQ center_base+48(FP), R9
	MOVQ center_len+56(FP), R10

block:
	TESTQ  CX, CX
	JE     done
	VXORPD Y0, Y0, Y0
	VXORPD Y1, Y1, Y1
	VXORPD Y2, Y2, Y2
	VXORPD Y3, Y3, Y3
	MOVQ   SI, R11
	XORQ   AX, AX

axis:
	VBROADCASTSD (R9)(AX*8), Y9
	VSUBPD       0(R11), Y9, Y4
	VFMADD231PD  Y4, Y4, Y0
	VSUBPD       32(R11), Y9, Y5
	VFMADD231PD  Y5, Y5, Y1
	VSUBPD       64(R11), Y9, Y6
	VFMADD231PD  Y6, Y6, Y2
	VSUBPD       96(R11), Y9, Y7
	VFMADD231PD  Y7, Y7, Y3
	ADDQ         R8, R11
	INCQ         AX
	CMPQ         AX, R10
	JL           axis

	VMOVUPD Y0, 0(DI)
	VMOVUPD Y1, 32(DI)
	VMOVUPD Y2, 64(DI)
	VMOVUPD Y3, 96(DI)
	ADDQ    $128, DI
	ADDQ    $128, SI
	SUBQ    $16, CX
	JMP     block

done:
	VZEROUPPER
	RET

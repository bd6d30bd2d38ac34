// Package linalg holds the dense kernels that the samplers and emulators spend
// their time in. Small square matrices are flat and row-major; larger work
// takes a Matrix.
//
// Each kernel has a pure-Go twin, and on amd64 an AVX2 and an AVX-512 version,
// both written by the program in ./generate. At start-up the package takes the
// highest level that the processor has and that agrees with the twins in a quick
// check. NESTLING_KERNELS=go, avx2 or avx512 caps the level.
//
// The AVX-512 kernels have not been run on hardware. They are the AVX2 ones at
// twice the width, and the tests cover them on any processor that has them.
//
// Results are the same bits whatever the number of threads, but differ by
// rounding between levels. The vector levels take numbers below 2.3e-308 as
// zero in products and solves of a Matrix.
package linalg

//go:generate go run -C generate . -pkg linalg -out ../kernels_amd64.s -stubs ../kernels_amd64.go

package linalg

import "golang.org/x/sys/cpu"

func vectorLevels() (levels []*kernels) {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return nil
	}
	levels = append(levels, &kernels{
		name: "avx2", width: 8,
		dot: dotAVX2, addScaled: addScaledAVX2, exp: expAVX2, sqrt: sqrtAVX2, tanh: tanhAVX2,
		mahalanobis: mahalanobisAVX2, squaredDistances: squaredDistancesAVX2, forward: forwardAVX2, backward: backwardAVX2,
		multiplyStrip: multiplyStripAVX2, solveStrip: solveStripAVX2, copyPanel: copyPanelAVX2, transpose: transposeAVX2,
	})
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ {
		levels = append(levels, &kernels{
			name: "avx512", width: 16,
			dot: dotAVX512, addScaled: addScaledAVX512, exp: expAVX512, sqrt: sqrtAVX512, tanh: tanhAVX512,
			mahalanobis: mahalanobisAVX512, squaredDistances: squaredDistancesAVX512, forward: forwardAVX512, backward: backwardAVX512,
			multiplyStrip: multiplyStripAVX512, solveStrip: solveStripAVX512, copyPanel: copyPanelAVX512, transpose: transposeAVX2,
		})
	}
	return levels
}

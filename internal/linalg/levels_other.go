//go:build !amd64

package linalg

func vectorLevels() []*kernels { return nil }

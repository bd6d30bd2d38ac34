// Package proto holds nestling's protocol buffers. After changing one, run
// go generate ./proto/..., which needs nothing but Go.
package proto

//go:generate go run ./generate

//go:build !amd64

package sparse

import "unsafe"

func prefetchBytes(unsafe.Pointer, int) {}

//go:build !cuda

package main

import (
	"context"
	"unsafe"

	"gophax/capi/internal/table"
	"gophax/gocore"
)

var deviceOps []string

func runOnDevice(context.Context, unsafe.Pointer, string, []table.Buffer, int, []int64) error {
	return gocore.Errorf(gocore.ErrInvalid, "this build of the library has no CUDA kernels")
}

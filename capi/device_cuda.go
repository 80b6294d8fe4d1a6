//go:build cuda

package main

import "gophax/capi/cuda"

var runOnDevice, deviceOps = cuda.Run, cuda.Ops()

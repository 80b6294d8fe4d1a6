//go:build vectors

package main

// This import fails without GOEXPERIMENT=simd, so a packaged library is never slow by accident.
import _ "simd"

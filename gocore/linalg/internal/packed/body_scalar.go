//go:build !(go1.27 && goexperiment.simd)

package packed

import (
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// Body32 is never called in a build without vectors.
func Body32(any, *scratch.Arena) parallel.Body { panic("packed: built without vectors") }

// Body64 is never called in a build without vectors.
func Body64(any, *scratch.Arena) parallel.Body { panic("packed: built without vectors") }

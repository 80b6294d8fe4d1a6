package parallel

import (
	"context"
	"unsafe"
)

// Prefault has the threads share out the pages of a long array and touch them, since the page faults can take several
// times as long as filling it. Without this, threads that write neighbouring chunks would also wait for the same huge
// page. It writes a zero to each page, so it must run before the array is filled.
func Prefault[E any](ctx context.Context, s []E) error {
	var zero E
	perPage := 4096 / int(unsafe.Sizeof(zero))
	perHugePage := 512 * perPage
	if len(s) <= 2*perHugePage {
		return nil
	}
	return For(ctx, len(s), perHugePage, func(lo, hi int) error {
		for ; lo < hi; lo += perPage {
			s[lo] = zero
		}
		return nil
	})
}

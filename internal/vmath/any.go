package vmath

import "gophax/internal/onelane"

// Any32Scalar and Any64Scalar are the scalar forms of Any32 and Any64.
func Any32Scalar(m onelane.Mask32s) bool { return m != onelane.Mask32s{} }
func Any64Scalar(m onelane.Mask64s) bool { return m != onelane.Mask64s{} }

//go:build !linux

package scratch

// AdviseHuge does nothing: only Linux takes this advice.
func AdviseHuge([]byte) {}

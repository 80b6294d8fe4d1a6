// Package ops registers the entries of the op table. Each passes a checked call to gocore.
package ops

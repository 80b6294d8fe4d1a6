// Package cuda runs ops on device memory, by launching the kernels in kernels/. It
// needs the build tag cuda, and the modules in ptx/, which toolkit.py makes.
//
// An op's launcher looks at the shapes of a call, and returns a job if its kernels cover them. If
// no kernel covers a call, or a kernel finds bad data, the call is copied to the host and the Go
// kernel runs there. So every call has the CPU's result, or the CPU's error.
package cuda

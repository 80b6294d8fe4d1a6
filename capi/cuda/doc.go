// Package cuda runs ops on device memory, by launching the kernels in kernels/. It
// needs the build tag cuda, and the modules in ptx/, which toolkit.py makes.
//
// An op's launcher looks at the shapes of a call, and returns a job if its kernels cover them. If
// no kernel covers a call, the call is copied to the host and the Go kernel runs there. The same
// happens if a job finds bad data, lacks scratch memory, or would be much slower than the host. So
// every call has the CPU's result, up to rounding and the signs of eigenvectors and singular
// vectors, or the CPU's error.
package cuda

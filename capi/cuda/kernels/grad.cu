// The implicit gradient of a gamma variate (Figurnov, Mohamed and Mnih, 2018), one element per thread.
#include "gamma.cuh"

// Returns dy/da for a variate x of shape a, where y is ln x if logarithmic is set, and else x.
template <typename T>
__device__ T gradient(T a, T y, bool logarithmic) {
  T x = logarithmic ? exp(y) : y;
  if (logarithmic && x > Real<T>::largest) x = Real<T>::largest;
  if (!(a >= 0 && x >= 0) || (!is_finite(a) && !is_finite(x))) return not_a_number<T>();
  if (!is_finite(a)) return 0;
  a = fabs(a);
  if (logarithmic) return elasticity(a, x, y) / a;
  if (x == 0 || !is_finite(x)) return fabs(x);
  // dx/da is x/a times the elasticity d(ln x)/d(ln a). Scaling by `up` avoids underflow and overflow.
  const T up = x < Real<T>::least_normal * T(0x1p24) ? T(0x1p60) : T(0.5);
  return x * up * elasticity(a, x, log(x)) / a / up;
}

template <typename T>
__device__ void gamma_grad(const Call &call) {
  const i64 i = thread_number();
  if (i >= call.count) return;
  *call.at<T>(2, i) = gradient(*call.at<T>(0, i), *call.at<T>(1, i), call.params<GradParams>().form != Form::VALUE);
}

KERNEL(gamma_grad_f32, gamma_grad<float>)
KERNEL(gamma_grad_f64, gamma_grad<double>)

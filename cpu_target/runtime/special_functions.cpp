// Those of CUDA's functions that take more than a line. A long double's spare digits make up for
// plain methods.
#include <cfenv>
#include <cmath>
#include <numbers>

#include "driver_types.h"
#include "sundog/cpu_cuda/mathematics.h"

namespace sundog::cpu_cuda {
namespace {

constexpr long double kPi = std::numbers::pi_v<long double>;

// The slope of erf.
long double slope_at(long double x) { return 2 / std::sqrt(kPi) * std::exp(-x * x); }

}  // namespace

void set_rounding(cudaRoundMode mode) {
  constexpr int kModes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD};
  std::fesetround(kModes[mode]);
}

// The argument is reduced exactly, so that whole and half numbers give 0 and 1.
double sine_of_half_turns(double x, bool is_cosine) {
  const double reduced = std::remainder(x, 2);
  const double size = std::fabs(reduced);
  if (is_cosine) return static_cast<double>(std::sin(kPi * (0.5L - size)));
  const double sine = static_cast<double>(std::sin(kPi * std::fmin(size, 1 - size)));
  return std::copysign(sine, sine == 0 ? x : reduced);
}

// By Newton's method on the logarithm of erfc, which is concave, so that it converges from any
// start.
double inverse_erfc(double y) {
  if (y > 1) return -inverse_erfc(2 - y);
  if (y > 0.5) return inverse_erf(1 - y);
  if (!(y > 0)) return y == 0 ? HUGE_VAL : NAN;
  long double x = std::sqrt(-std::log(y));
  for (int step = 0; step < 8; step++) x += std::log(std::erfc(x) / y) * std::erfc(x) / slope_at(x);
  return static_cast<double>(x);
}

double inverse_erf(double y) {
  if (!(std::fabs(y) < 0.5)) return std::copysign(inverse_erfc(1 - std::fabs(y)), y);
  long double x = y;
  for (int step = 0; step < 6; step++) x -= (std::erf(x) - y) / slope_at(x);
  return std::copysign(static_cast<double>(x), y);
}

// For large x, by its continued fraction.
double scaled_erfc(double x) {
  const long double wide = x;
  if (!(x > 10)) return static_cast<double>(std::exp(wide * wide) * std::erfc(wide));
  long double fraction = wide;
  for (int term = 20; term > 0; term--) fraction = wide + term / 2.0L / fraction;
  return static_cast<double>(1 / (std::sqrt(kPi) * fraction));
}

// Of the first kind, by its power series. Beyond 720 it exceeds any double.
double modified_bessel(int order, double x) {
  if (!(std::fabs(x) < 720)) return (order == 0 ? std::fabs(x) : x) * HUGE_VAL;
  const long double half = x / 2.0L;
  long double term = order == 0 ? 1 : half;
  long double sum = term;
  for (int k = 1; std::fabs(term) > std::fabs(sum) * 1e-20L; k++) {
    term *= half * half / (k * (k + order));
    sum += term;
  }
  return static_cast<double>(sum);
}

}  // namespace sundog::cpu_cuda

// The functions of a 16-bit type. Define SUNDOG_T as that, SUNDOG_T2 as its pair, and
// SUNDOG_NAMED(a, b) as the two with the type's name between them. They are templates, so that they
// cost a compiler little unless they are used, and yield to a program's own.
#pragma GCC system_header

// clang-format off
#define SUNDOG_DEFINE(Result, name, parameters, ...) \
  template <class T = SUNDOG_T, class T2 = SUNDOG_T2> Result name parameters { return __VA_ARGS__; }
#define SUNDOG_OF_1(Result, name, ...) SUNDOG_DEFINE(Result, name, (SUNDOG_T a), __VA_ARGS__)
#define SUNDOG_OF_2(Result, name, ...) SUNDOG_DEFINE(Result, name, (SUNDOG_T a, SUNDOG_T b), __VA_ARGS__)
#define SUNDOG_OF_PAIR(Result, name, ...) SUNDOG_DEFINE(Result, name, (SUNDOG_T2 a), __VA_ARGS__)
#define SUNDOG_OF_PAIRS(Result, name, ...) SUNDOG_DEFINE(Result, name, (SUNDOG_T2 a, SUNDOG_T2 b), __VA_ARGS__)

// Conversions.
#define SUNDOG_FROM(suffix, mode, name, From) SUNDOG_DEFINE(T, SUNDOG_NAMED(__##name##2, suffix), (From a), T::rounded(a, mode))
#define SUNDOG_TO(suffix, mode, name, To) SUNDOG_OF_1(To, SUNDOG_NAMED(__, 2##name##suffix), sundog::cpu_cuda::to_integer<To>((float)T(a), mode))
#define SUNDOG_BOTH_WAYS(name, Integer) SUNDOG_EACH_ROUNDING(SUNDOG_FROM, name, Integer) SUNDOG_EACH_ROUNDING(SUNDOG_TO, name, Integer)
SUNDOG_BOTH_WAYS(short, short)
SUNDOG_BOTH_WAYS(ushort, unsigned short)
SUNDOG_BOTH_WAYS(int, int)
SUNDOG_BOTH_WAYS(uint, unsigned)
SUNDOG_BOTH_WAYS(ll, long long)
SUNDOG_BOTH_WAYS(ull, unsigned long long)
SUNDOG_TO(_rz, cudaRoundZero, char, signed char)
SUNDOG_TO(_rz, cudaRoundZero, uchar, unsigned char)
SUNDOG_EACH_ROUNDING(SUNDOG_FROM, float, float)
SUNDOG_FROM(, cudaRoundNearest, float, float)
SUNDOG_FROM(, cudaRoundNearest, double, double)
SUNDOG_OF_1(float, SUNDOG_NAMED(__, 2float), a)
SUNDOG_OF_1(short, SUNDOG_NAMED(__, _as_short), a.__x)
SUNDOG_OF_1(unsigned short, SUNDOG_NAMED(__, _as_ushort), a.__x)
SUNDOG_DEFINE(T, SUNDOG_NAMED(__short_as_, ), (short bits), T::from_bits(bits))
SUNDOG_DEFINE(T, SUNDOG_NAMED(__ushort_as_, ), (unsigned short bits), T::from_bits(bits))

// Pairs.
SUNDOG_OF_2(T2, SUNDOG_NAMED(make_, 2), {a, b})
SUNDOG_OF_2(T2, SUNDOG_NAMED(__halves2, 2), {a, b})
SUNDOG_OF_1(T2, SUNDOG_TWICE_NAMED, {a, a})
SUNDOG_DEFINE(T2, SUNDOG_NAMED(__float2, 2_rn), (float a), {a, a})
SUNDOG_DEFINE(T2, SUNDOG_NAMED(__floats2, 2_rn), (float a, float b), {a, b})
SUNDOG_DEFINE(T2, SUNDOG_NAMED(__float22, 2_rn), (float2 a), {a.x, a.y})
SUNDOG_OF_PAIR(float2, SUNDOG_NAMED(__, 22float2), {a.x, a.y})
SUNDOG_OF_PAIR(float, __low2float, a.x)
SUNDOG_OF_PAIR(float, __high2float, a.y)
SUNDOG_OF_PAIR(T, SUNDOG_NAMED(__low2, ), a.x)
SUNDOG_OF_PAIR(T, SUNDOG_NAMED(__high2, ), a.y)
SUNDOG_OF_PAIR(T2, SUNDOG_NAMED(__low2, 2), {a.x, a.x})
SUNDOG_OF_PAIR(T2, SUNDOG_NAMED(__high2, 2), {a.y, a.y})
SUNDOG_OF_PAIR(T2, __lowhigh2highlow, {a.y, a.x})
SUNDOG_OF_PAIRS(T2, SUNDOG_NAMED(__lows2, 2), {a.x, b.x})
SUNDOG_OF_PAIRS(T2, SUNDOG_NAMED(__highs2, 2), {a.y, b.y})

// Comparisons. A name with a u is true of NaN.
#define SUNDOG_TEST(name, ...)                                                                   \
  SUNDOG_OF_2(bool, __h##name, __VA_ARGS__)                                                      \
  SUNDOG_OF_PAIRS(bool, __hb##name##2, __h##name(a.x, b.x) && __h##name(a.y, b.y))               \
  SUNDOG_OF_PAIRS(T2, __h##name##2, {__h##name(a.x, b.x), __h##name(a.y, b.y)})                  \
  SUNDOG_OF_PAIRS(unsigned, __h##name##2_mask, __h##name(a.x, b.x) * 0xffffU + __h##name(a.y, b.y) * 0xffff0000U)
#define SUNDOG_COMPARISON(symbol, name, of_operator)                                             \
  SUNDOG_TEST(name, !__builtin_isunordered(a.wide(), b.wide()) && a.wide() symbol b.wide())      \
  SUNDOG_TEST(name##u, __builtin_isunordered(a.wide(), b.wide()) || a.wide() symbol b.wide())    \
  inline bool operator symbol(SUNDOG_T a, SUNDOG_T b) { return a.wide() symbol b.wide(); }       \
  SUNDOG_OF_PAIRS(bool, operator symbol, __hb##of_operator##2(a, b))
SUNDOG_COMPARISON(==, eq, eq)
SUNDOG_COMPARISON(!=, ne, neu)
SUNDOG_COMPARISON(<, lt, lt)
SUNDOG_COMPARISON(<=, le, le)
SUNDOG_COMPARISON(>, gt, gt)
SUNDOG_COMPARISON(>=, ge, ge)
SUNDOG_OF_1(bool, __hisnan, a != a)
SUNDOG_OF_1(int, __hisinf, (a.wide() == HUGE_VAL) - (a.wide() == -HUGE_VAL))
SUNDOG_OF_PAIR(T2, __hisnan2, __hneu2(a, a))

// Functions of one number.
#define SUNDOG_UNARY(name, of_pair, ...) \
  SUNDOG_OF_1(T, name, __VA_ARGS__) SUNDOG_OF_PAIR(T2, of_pair, {name(a.x), name(a.y)})
#define SUNDOG_MATH(name, function) SUNDOG_UNARY(h##name, h2##name, function(a.wide()))
SUNDOG_UNARY(__hneg, __hneg2, -a.wide())
SUNDOG_UNARY(__habs, __habs2, fabs(a.wide()))
SUNDOG_MATH(ceil, ceil) SUNDOG_MATH(floor, floor) SUNDOG_MATH(rint, rint) SUNDOG_MATH(trunc, trunc)
SUNDOG_MATH(sin, sin) SUNDOG_MATH(cos, cos) SUNDOG_MATH(tanh, tanh) SUNDOG_MATH(tanh_approx, tanh)
SUNDOG_MATH(exp, exp) SUNDOG_MATH(exp2, exp2) SUNDOG_MATH(exp10, exp10)
SUNDOG_MATH(log, log) SUNDOG_MATH(log2, log2) SUNDOG_MATH(log10, log10)
SUNDOG_MATH(sqrt, sqrt) SUNDOG_MATH(rsqrt, 1 / sqrt) SUNDOG_MATH(rcp, 1 /)

// Arithmetic. A name with sat keeps to the range from 0 to 1, and makes 0 of NaN.
#define SUNDOG_BINARY(name, of_pair, ...) \
  SUNDOG_OF_2(T, name, __VA_ARGS__) SUNDOG_OF_PAIRS(T2, of_pair, {name(a.x, b.x), name(a.y, b.y)})
#define SUNDOG_SATURATED(value) (value) > T(0) ? fmin((value).wide(), 1) : 0
#define SUNDOG_OPERATION(symbol, name, of_pair)                                                        \
  SUNDOG_BINARY(__h##name, of_pair, a.wide() symbol b.wide())                                          \
  inline SUNDOG_T operator symbol(SUNDOG_T a, SUNDOG_T b) { return __h##name(a, b); }                  \
  SUNDOG_OF_PAIRS(T2, operator symbol, of_pair(a, b))                                                  \
  SUNDOG_DEFINE(T&, operator symbol##=, (SUNDOG_T& a, SUNDOG_T b), a = a symbol b)                     \
  SUNDOG_DEFINE(T2&, operator symbol##=, (SUNDOG_T2& a, SUNDOG_T2 b), a = a symbol b)
#define SUNDOG_OPERATIONS(symbol, name)                                \
  SUNDOG_OPERATION(symbol, name, __h##name##2)                         \
  SUNDOG_BINARY(__h##name##_rn, __h##name##2_rn, a symbol b)           \
  SUNDOG_BINARY(__h##name##_sat, __h##name##2_sat, SUNDOG_SATURATED(a symbol b))
SUNDOG_OPERATIONS(+, add)
SUNDOG_OPERATIONS(-, sub)
SUNDOG_OPERATIONS(*, mul)
SUNDOG_OPERATION(/, div, __h2div)

#define SUNDOG_SIGN_AND_STEPS(Type, one, negative)                             \
  inline Type operator+(Type a) { return a; }                                  \
  SUNDOG_DEFINE(Type, operator-, (Type a), negative(a))                        \
  SUNDOG_DEFINE(Type&, operator++, (Type& a), a += one)                        \
  SUNDOG_DEFINE(Type&, operator--, (Type& a), a -= one)                        \
  template <class T = SUNDOG_T> Type operator++(Type& a, int) { const Type old = a; return a += one, old; } \
  template <class T = SUNDOG_T> Type operator--(Type& a, int) { const Type old = a; return a -= one, old; }
SUNDOG_SIGN_AND_STEPS(SUNDOG_T, T(1), __hneg)
SUNDOG_SIGN_AND_STEPS(SUNDOG_T2, SUNDOG_T2(T(1), T(1)), __hneg2)

// Of two zeros, the negative one is the lesser.
SUNDOG_BINARY(__hmin, __hmin2, a == b ? T::from_bits(a.__x | b.__x) : T(fmin(a.wide(), b.wide())))
SUNDOG_BINARY(__hmax, __hmax2, a == b ? T::from_bits(a.__x & b.__x) : T(fmax(a.wide(), b.wide())))
SUNDOG_BINARY(__hmin_nan, __hmin2_nan, a != a || b != b ? T(NAN) : __hmin(a, b))
SUNDOG_BINARY(__hmax_nan, __hmax2_nan, a != a || b != b ? T(NAN) : __hmax(a, b))

#define SUNDOG_TERNARY(suffix, ...)                                                              \
  SUNDOG_DEFINE(T, __hfma##suffix, (SUNDOG_T a, SUNDOG_T b, SUNDOG_T c), __VA_ARGS__)            \
  SUNDOG_DEFINE(T2, __hfma2##suffix, (SUNDOG_T2 a, SUNDOG_T2 b, SUNDOG_T2 c),                    \
                {__hfma##suffix(a.x, b.x, c.x), __hfma##suffix(a.y, b.y, c.y)})
SUNDOG_TERNARY(, T::fused(a, b, c))
SUNDOG_TERNARY(_sat, SUNDOG_SATURATED(T::fused(a, b, c)))
SUNDOG_TERNARY(_relu, __hmax_nan(T::fused(a, b, c), T(0)))
// Of complex numbers.
SUNDOG_DEFINE(T2, __hcmadd, (SUNDOG_T2 a, SUNDOG_T2 b, SUNDOG_T2 c),
              {__hfma(-a.y, b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y))})
// clang-format on

#undef SUNDOG_TERNARY
#undef SUNDOG_SIGN_AND_STEPS
#undef SUNDOG_OPERATIONS
#undef SUNDOG_OPERATION
#undef SUNDOG_SATURATED
#undef SUNDOG_BINARY
#undef SUNDOG_MATH
#undef SUNDOG_UNARY
#undef SUNDOG_COMPARISON
#undef SUNDOG_TEST
#undef SUNDOG_BOTH_WAYS
#undef SUNDOG_TO
#undef SUNDOG_FROM
#undef SUNDOG_OF_PAIRS
#undef SUNDOG_OF_PAIR
#undef SUNDOG_OF_2
#undef SUNDOG_OF_1
#undef SUNDOG_DEFINE
#undef SUNDOG_TWICE_NAMED
#undef SUNDOG_NAMED
#undef SUNDOG_T2
#undef SUNDOG_T

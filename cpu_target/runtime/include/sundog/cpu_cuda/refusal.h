/* How the headers declare what cannot run here. To include one is never an error. */
#pragma once
#pragma GCC system_header

/* For a device function, or one of a vendor's library: it is a compiler error to make code that
 * calls it. */
#define SUNDOG_CANNOT_RUN(feature) \
  __attribute__((                  \
      error("Sundog's CPU target cannot run " feature "; build this file with --target gpu")))

#ifdef __cplusplus
extern "C"
#endif
    int
    sundog_cpu_cuda_refuse(const char* call, const char* feature, const char* file, int line);

/* A call of the runtime or the driver says why and fails, since programs often have another way. */
#ifdef __cplusplus
namespace sundog {
namespace cpu_cuda {

/* Whatever the first argument is, it converts to the place of the call. */
struct CallSite {
  template <class Any = int>
  CallSite(Any&& /*argument*/ = 0, const char* in = __builtin_FILE(), int at = __builtin_LINE())
      : file(in), line(at) {}

  const char* file;
  int line;
};

}  // namespace cpu_cuda
}  // namespace sundog

#define SUNDOG_REFUSED_CALL(Result, name, feature)                               \
  inline Result name(sundog::cpu_cuda::CallSite site = 0, ...) {                 \
    return (Result)sundog_cpu_cuda_refuse(#name, feature, site.file, site.line); \
  }
#else
#if __STDC_VERSION__ > 201710L && __GNUC__ >= 13
#define SUNDOG_ANY_PARAMETERS ...
#else
#define SUNDOG_ANY_PARAMETERS
#endif
#define SUNDOG_REFUSED_CALL(Result, name, feature)               \
  static inline Result name(SUNDOG_ANY_PARAMETERS) {             \
    return (Result)sundog_cpu_cuda_refuse(#name, feature, 0, 0); \
  }
#endif

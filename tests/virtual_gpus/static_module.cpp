// A library with a static runtime of its own, which it calls as soon as it is loaded.
#include <cstdio>

extern "C" int cudaGetDeviceCount(int* count);
extern "C" int cudaGetDevice(int* ordinal);

[[gnu::constructor]] static void say_what_it_sees() {
  int count = -1;
  int ordinal = -1;
  cudaGetDeviceCount(&count);
  cudaGetDevice(&ordinal);
  std::printf("the module is on device %d of %d\n", ordinal, count);
}

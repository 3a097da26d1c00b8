// Arithmetic that C++ leaves undefined has one result on a GPU and another on a CPU. So the device
// pass is compiled with UBSan's checks for it, and linked to these handlers, which end the kernel.
#include "cpu_target/runtime/block.h"
#include "cpu_target/runtime/text.h"

namespace sundog::cpu_cuda {
namespace {

// What each check's data begins with, in gcc and in clang.
struct Place {
  const char* file;
  unsigned line;
};

void fail_at(const Place& place, const char* what) {
  running_block->fail(
      cudaErrorLaunchFailure,
      Text("{}:{}: {}", place.file != nullptr ? place.file : "?", place.line, what));
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap makes these names
extern "C" {

void __wrap___ubsan_handle_shift_out_of_bounds(const Place* place) {
  fail_at(*place,
          "it shifts by a negative count, or by the type's width or more, which a CPU does unlike "
          "a GPU; use a wider type, or test the count");
}

void __wrap___ubsan_handle_float_cast_overflow(const Place* place) {
  fail_at(*place,
          "it converts NaN, or a number out of range, to an integer, which a CPU does unlike a "
          "GPU; use __float2int_rz or its like, which saturate on both");
}

void __wrap___ubsan_handle_divrem_overflow(const Place* place) {
  fail_at(*place, "it divides an integer by zero, or the least one by -1; test the divisor");
}

// These wrap around, as on a GPU. Only newer versions of clang check them in spite of -fwrapv.
void __wrap___ubsan_handle_add_overflow() {}
void __wrap___ubsan_handle_sub_overflow() {}
void __wrap___ubsan_handle_mul_overflow() {}
void __wrap___ubsan_handle_negate_overflow() {}
}
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace sundog::cpu_cuda

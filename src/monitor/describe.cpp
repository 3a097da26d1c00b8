#include "monitor/describe.h"

#include <array>

#include "sundog/coll/signature.h"

namespace sundog {
namespace {

using coll::Control;
using coll::Signature;

// By Signature::call_code().
constexpr std::array kCalls{"broadcast",
                            "allreduce",
                            "reduce-scatter",
                            "allgather",
                            "all-to-all",
                            "reduce",
                            "gather",
                            "scatter",
                            "barrier",
                            "the set-up of another call",
                            "collect",
                            "strided all-to-all",
                            "inclusive scan",
                            "exclusive scan",
                            "symmetric allocation",
                            "symmetric free",
                            "strided team split",
                            "2-D team split",
                            "team from a list",
                            "team destruction",
                            "finalize"};
static_assert(kCalls.size() ==
              Signature::kLastKind + static_cast<std::size_t>(Control::kFinalize) + 1);

constexpr std::array kTypes{"uint8",         "uint16",        "uint32", "uint64",   "int8",
                            "int16",         "int32",         "int64",  "fp8 e4m3", "fp8 e5m2",
                            "half",          "bfloat16",      "float",  "double",   "long double",
                            "complex float", "complex double"};
static_assert(kTypes.size() == static_cast<std::size_t>(arch::Type::kComplexDouble) + 1);

constexpr std::array kOps{"sum", "product", "min", "max", "and", "or", "xor"};
constexpr std::array kScalings{"sum", "pre-multiplied sum", "average"};

template <class Names, class Enum>
std::string name_of(const Names& names, Enum value) {
  return names.at(static_cast<std::size_t>(value));
}

std::string unpack_stride(std::uint64_t packed) {
  const auto field = [&](int shift) { return static_cast<std::int16_t>(packed >> shift); };
  return fmt::format("start {}, stride {}, size {}", field(0), field(16), field(32));
}

struct Difference {
  const char* field;
  std::string ours;
  std::string theirs;
  const char* remedy = "every member must pass the same value";
};

Difference difference_in_count(Control control, std::uint64_t ours, std::uint64_t theirs) {
  if (control == Control::kSplitStrided)
    return {"split", unpack_stride(ours), unpack_stride(theirs)};
  const char* field = control == Control::kAllocate    ? "size"
                      : control == Control::kFree      ? "block's offset in the heap"
                      : control == Control::kSplit2d   ? "xrange"
                      : control == Control::kSplitList ? "list's checksum"
                                                       : "count";
  return {field, std::to_string(ours), std::to_string(theirs)};
}

Difference first_difference(const Signature& a, const Signature& b) {
  if (a.call_code() != b.call_code()) {
    return {"call", kCalls.at(a.call_code()), kCalls.at(b.call_code()),
            "every member must make a team's collective calls in the same order"};
  }
  if (a.reduction.type != b.reduction.type) {
    return {"type", name_of(kTypes, a.reduction.type), name_of(kTypes, b.reduction.type)};
  }
  if (a.count != b.count) return difference_in_count(a.control, a.count, b.count);
  if (a.reduction.op != b.reduction.op) {
    return {"operation", name_of(kOps, a.reduction.op), name_of(kOps, b.reduction.op)};
  }
  if (a.scaling != b.scaling) {
    return {"operation", name_of(kScalings, a.scaling), name_of(kScalings, b.scaling)};
  }
  if (a.root != b.root && a.control == Control::kAllocate) {
    return {"alignment", std::to_string(1 << a.root), std::to_string(1 << b.root)};
  }
  if (a.root != b.root) {
    return {a.control == Control::kStridedAlltoall ? "destination's stride" : "root",
            std::to_string(a.root), std::to_string(b.root)};
  }
  if (a.algorithm != b.algorithm) {
    return {"algorithm", info_of(a.algorithm).name, info_of(b.algorithm).name,
            "every member must use the same form of the call (thread, warp, block or stream), the "
            "same buffers and the same SUNDOG_ALGORITHM"};
  }
  return {"checksum of the buffers' offsets", std::to_string(a.placement),
          std::to_string(b.placement),
          "every member must pass the same symmetric source and destination"};
}

Error describe_mismatch(const arch::Fault& fault, std::string_view noun, int pe) {
  const auto& [peer, number, first, second, peer_first, peer_second] = fault.values;
  const Signature ours = Signature::unpack({first, second});
  const Difference difference =
      first_difference(ours, Signature::unpack({peer_first, peer_second}));
  return {Cause::kUsage,
          fmt::format("mismatch in the team's collective number {} ({}): the {} is {} on {} {} but "
                      "{} on {} {}; {}",
                      number, kCalls.at(ours.call_code()), difference.field, difference.ours, noun,
                      pe, difference.theirs, noun, peer, difference.remedy)};
}

std::string describe_argument(const arch::Fault& fault, std::string_view noun) {
  using arch::Problem;
  const auto value = static_cast<std::int64_t>(fault.values[0]);
  const std::uint64_t bound = fault.values[1];
  switch (fault.problem) {
    case Problem::kNoSuchPe:
      return fmt::format("{0} {1} is out of range; pass a {0} from 0 to {2}", noun, value,
                         bound - 1);
    case Problem::kNoSuchRoot:
      return fmt::format("root {} is outside the team; pass a rank in the team, from 0 to {}",
                         value, bound - 1);
    case Problem::kNoSuchTeam:
      if (value == -1) {
        return "the team is invalid (-1), as a split gives to the PEs that it leaves out; call "
               "only on the team's members";
      }
      return fmt::format(
          "team {} was destroyed, or is invalid; pass a predefined team, or one that a split "
          "returned and that is still alive",
          value);
    case Problem::kNotSymmetric:
      return fmt::format(
          "address {:#x} ({} bytes) is outside the symmetric heap; pass memory from a symmetric "
          "allocation, and stay within it",
          fault.values[0], bound);
    case Problem::kNotAllocated:
      if (fault.values[2] == 0) {
        return fmt::format(
            "address {:#x} is in no symmetric allocation: it is past the end of one, or in one "
            "that "
            "was freed; check the index, and free memory only after its last use",
            fault.values[0]);
      }
      return fmt::format(
          "the {} bytes at {:#x} run {} bytes past the end of their symmetric allocation; pass a "
          "smaller count, or allocate more",
          bound, fault.values[0], bound - fault.values[2]);
    case Problem::kMisaligned:
      return fmt::format("address {:#x} is misaligned; pass a multiple of {}", fault.values[0],
                         bound);
    case Problem::kComparison:
      return fmt::format("{} is not a comparison; pass one of the _CMP_ constants", value);
    case Problem::kSignalOp:
      return fmt::format("{} is not a signal operation; pass _SIGNAL_SET or _SIGNAL_ADD", value);
    case Problem::kMessageSize:
      return fmt::format(
          "{} {} sent {} bytes to a receive of {}; give a send and its receive the same "
          "count and type, and make them in the same order",
          noun, value, bound, fault.values[2]);
    case Problem::kHaloMemory:
      return fmt::format(
          "this PE's fields are all in the symmetric heap, and PE {}'s are not; allocate each "
          "field in the same way on every PE",
          value);
    case Problem::kHaloOrder:
      return value != 0 ? "the plan's last exchange has begun, and not ended; end it first"
                        : "no exchange of this plan has begun; begin one before each end";
    case Problem::kHaloPlan:
      return "the plan is not one for a GPU; make it with SUNDOG_HALO_GPU, after cudaSetDevice";
    default:
      return fmt::format("a kernel ended the job with status {}", value);
  }
}

}  // namespace

std::string name_of(arch::Type type) { return name_of(kTypes, type); }

Error describe(const arch::Fault& fault, std::string_view noun, int pe) {
  if (fault.problem == arch::Problem::kMismatch) return describe_mismatch(fault, noun, pe);
  const bool is_usage = fault.problem == arch::Problem::kMessageSize;
  return {is_usage ? Cause::kUsage : Cause::kArgument, describe_argument(fault, noun)};
}

std::string describe(coll::Plan plan, coll::Algorithm forced, std::string_view forced_by) {
  constexpr std::array kReasons{"",
                                "it is small",
                                "it is large, and all ranks map each other",
                                "the ranks cannot use each other's buffers",
                                "it scales its data",
                                "its buffers are in windows, unless another rank's are not",
                                "the ranks share a GPU",
                                "the ranks take turns on a GPU",
                                "the ranks are on several nodes",
                                "the GPUs lack peer-to-peer"};
  static_assert(kReasons.size() == static_cast<std::size_t>(coll::Reason::kNoPeerToPeer) + 1);
  if (plan.reason == coll::Reason::kWindows) plan.algorithm = coll::Algorithm::kDirect;
  std::string text = fmt::format("{}, as ", info_of(plan.algorithm).name);
  if (plan.reason == coll::Reason::kForced) return text + fmt::format("{} says so", forced_by);
  text += name_of(kReasons, plan.reason);
  if (forced != coll::Algorithm::kAuto && forced != plan.algorithm) {
    text += fmt::format(", and {} cannot do it", info_of(forced).name);
  }
  return text;
}

std::uint64_t pack_stride(int start, int stride, int size) {
  const auto field = [](int value) -> std::uint64_t { return static_cast<std::uint16_t>(value); };
  return field(start) | field(stride) << 16 | field(size) << 32;
}

}  // namespace sundog

// The rows of the table that kernels call.
//
// Inlined whole, these thousands would take a quarter of an hour to compile. So a name such as
// nvshmem_long_put is compiled and has its type checked, but runs as nvshmem_int64_put; and the
// names that run hand their long operations to one copy of the real caller's code.
#include <map>
#include <tuple>

#include "meaning.h"

namespace checks {

template <class Group>
struct Shared;

}  // namespace checks

namespace sundog::device {

#define SHARE(operation)                                                 \
  template <class... Arguments>                                          \
  __device__ __noinline__ auto operation(Arguments... arguments) const { \
    return DeviceCaller<Group>::operation(arguments...);                 \
  }

template <class Group>
class DeviceCaller<checks::Shared<Group>> : public DeviceCaller<Group> {
 public:
  using DeviceCaller<Group>::DeviceCaller;

  SHARE(put)
  SHARE(get)
  SHARE(put_strided)
  SHARE(get_strided)
  SHARE(put_signal)
  SHARE(test)
  SHARE(wait)

  __device__ void collective(int team, const coll::Call& call, arch::NoReduction /*none*/) const {
    run(team, call, {});
  }

  template <arch::Type Type, arch::Op Op>
  __device__ void collective(int team, const coll::Call& call,
                             arch::StaticReduction<Type, Op> /*known*/) const {
    run(team, call, {Type, Op});
  }

 private:
  __device__ __noinline__ void run(int team, const coll::Call& call,
                                   arch::Reduction reduction) const {
    DeviceCaller<Group>::collective(team, call, reduction);
  }
};

}  // namespace sundog::device

namespace checks {
namespace {

// Never called: it only makes the compiler check every name's body.
[[maybe_unused]] __device__ void mention_every_name() {
#define SUNDOG_GROUP_CALL(Group, result, symbol, ...) static_cast<void>(&symbol<>);
#define SUNDOG_THREAD_CALL(...) SUNDOG_GROUP_CALL(Thread, __VA_ARGS__)
#define SUNDOG_STREAM_CALL SUNDOG_OMIT
#include <sundog/nvshmem/calls.inc>
}

struct Row {
  const char* text;
  Form form;
  const std::type_info* type;

  Name name() const { return {text, form, type, {}}; }
};

#define DEVICE_ROW(Group, result, symbol, ...) \
  {#symbol, Form::k##Group, &typeid(std::remove_pointer_t<decltype(&symbol<>)>)},

const Row kAllRows[] = {
#define SUNDOG_GROUP_CALL DEVICE_ROW
#define SUNDOG_THREAD_CALL(...) SUNDOG_GROUP_CALL(Thread, __VA_ARGS__)
#define SUNDOG_STREAM_CALL SUNDOG_OMIT
#include <sundog/nvshmem/calls.inc>
};

// From here on the table has one integer type of each width and sign.
#undef SUNDOG_ATOMIC_TYPES
#undef SUNDOG_WAIT_TYPES
#undef SUNDOG_INTEGER_TYPES
#define BOTH_SIGNS(X, bits) X(int##bits, int##bits##_t) X(uint##bits, uint##bits##_t)
#define SUNDOG_ATOMIC_TYPES(X) BOTH_SIGNS(X, 64) BOTH_SIGNS(X, 32)
#define SUNDOG_WAIT_TYPES(X) SUNDOG_ATOMIC_TYPES(X) BOTH_SIGNS(X, 16)
#define SUNDOG_INTEGER_TYPES(X) SUNDOG_WAIT_TYPES(X) BOTH_SIGNS(X, 8)

const Row kRunningRows[] = {
#define SUNDOG_GROUP_CALL DEVICE_ROW
#define SUNDOG_THREAD_CALL(...) SUNDOG_GROUP_CALL(Thread, __VA_ARGS__)
#define SUNDOG_STREAM_CALL SUNDOG_OMIT
#include <sundog/nvshmem/calls.inc>
};

template <auto Function, class Result, class... Parameters, std::size_t... Index>
__device__ Word spread(Result (*)(Parameters...), const Words& words,
                       std::index_sequence<Index...>) {
  if constexpr (std::is_void_v<Result>) {
    Function(same_bytes<Parameters>(words.at[Index])...);
    return 0;
  } else {
    return same_bytes<Word>(Function(same_bytes<Parameters>(words.at[Index])...));
  }
}

template <class Function>
struct Indices;

template <class Result, class... Parameters>
struct Indices<Result (*)(Parameters...)> : std::index_sequence_for<Parameters...> {};

template <auto Function>
__device__ __noinline__ Word invoke(const Words& words) {
  return spread<Function>(decltype(Function)(), words, Indices<decltype(Function)>());
}

// The assembler's time grows with the square of the functions that a kernel can reach, and faster
// still if it calls them through pointers. Hence a switch, and a kernel for each group.
template <Form Caller>
__global__ void call_row(int row, Words words, Word* result) {
  constexpr int kFirst = __COUNTER__ + 1;
  Word returned = 0;
  switch (row) {
#define SUNDOG_GROUP_CALL(Group, result, symbol, ...)                 \
  case __COUNTER__ - kFirst:                                          \
    if constexpr (Caller == Form::k##Group) {                         \
      returned = invoke<&symbol<Shared<sundog::arch::Group>>>(words); \
    }                                                                 \
    break;
#define SUNDOG_THREAD_CALL(...) SUNDOG_GROUP_CALL(Thread, __VA_ARGS__)
#define SUNDOG_STREAM_CALL SUNDOG_OMIT
#include <sundog/nvshmem/calls.inc>
  }
  // A group's calls all return 0, so any thread that gets something else shows.
  if (returned != 0) *result = returned;
}

Word launch(int row, const Words& words) {
  static auto* const result = static_cast<Word*>(allocate_for_host_and_gpu(sizeof(Word)));
  *result = 0;
  if (kRunningRows[row].form == Form::kThread) {
    call_row<Form::kThread><<<1, 1, 0, test_stream()>>>(row, words, result);
  } else if (kRunningRows[row].form == Form::kWarp) {
    call_row<Form::kWarp><<<1, 32, 0, test_stream()>>>(row, words, result);
  } else {
    call_row<Form::kBlock><<<1, dim3(20, 2, 2), 0, test_stream()>>>(row, words, result);
  }
  finish_stream();
  return *result;
}

// Names that differ only in how they spell their type have the same key.
auto key_of(const Name& name) {
  const Meaning meaning(name);
  const bool is_untyped = *meaning.element.type == typeid(void);
  return std::tuple(name.form, meaning.stem, meaning.element.kind, meaning.element.width,
                    std::string(is_untyped ? meaning.element.name : ""));
}

}  // namespace

std::vector<Name> device_names() {
  std::map<decltype(key_of({})), int> running;
  for (const Row& row : kRunningRows) {
    REQUIRE(running.emplace(key_of(row.name()), &row - kRunningRows).second);
  }
  std::vector<Name> names;
  for (const Row& row : kAllRows) {
    Name& name = names.emplace_back(row.name());
    name.call = [index = running.at(key_of(name))](const Words& words) {
      return launch(index, words);
    };
  }
  return names;
}

}  // namespace checks

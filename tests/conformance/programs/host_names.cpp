// The host's and the streams' rows of the table.
#include "names.h"

namespace checks {
namespace {

using AnyFunction = void (*)();

template <class Function>
struct Invoker;

template <class Result, class... Parameters>
struct Invoker<Result(Parameters...)> {
  static Word invoke(AnyFunction function, const Words& words) {
    return spread(reinterpret_cast<Result (*)(Parameters...)>(function), words,
                  std::index_sequence_for<Parameters...>());
  }

  template <std::size_t... Index>
  static Word spread(Result (*function)(Parameters...), [[maybe_unused]] const Words& words,
                     std::index_sequence<Index...> /*indices*/) {
    if constexpr (std::is_void_v<Result>) {
      function(same_bytes<Parameters>(words.at[Index])...);
      return 0;
    } else {
      return same_bytes<Word>(function(same_bytes<Parameters>(words.at[Index])...));
    }
  }
};

struct Row {
  const char* text;
  Form form;
  const std::type_info* type;
  AnyFunction function;
  Word (*invoke)(AnyFunction, const Words&);
};

#define HOST_ROW(form, symbol)                                                      \
  {#symbol, form, &typeid(decltype(symbol)), reinterpret_cast<AnyFunction>(symbol), \
   Invoker<decltype(symbol)>::invoke},

const Row kRows[] = {
#define SUNDOG_THREAD_CALL(result, symbol, ...) HOST_ROW(Form::kHost, symbol)
#define SUNDOG_STREAM_CALL(result, symbol, ...) HOST_ROW(Form::kStream, symbol)
#define SUNDOG_GROUP_CALL SUNDOG_OMIT
#include <sundog/nvshmem/calls.inc>
};

}  // namespace

std::vector<Name> host_names() {
  std::vector<Name> names;
  for (const Row& row : kRows) {
    names.push_back({row.text, row.form, row.type,
                     [&row](const Words& words) { return row.invoke(row.function, words); }});
  }
  return names;
}

}  // namespace checks

// The body of a function that performs `step`, if it is a call that exists in every form.
// The includer defines API(name) to be that form's spelling of nvshmem_name.

auto* int_dest = static_cast<int*>(step.dest);
const auto* int_source = static_cast<const int*>(step.source);

#define TRANSFER(typed, untyped, ...)                              \
  if (step.ints) {                                                 \
    API(typed)(int_dest, int_source, step.count, __VA_ARGS__);     \
  } else {                                                         \
    API(untyped)(step.dest, step.source, step.count, __VA_ARGS__); \
  }
#define COLLECTIVE(typed, untyped, ...)                           \
  if (step.ints) {                                                \
    API(typed)(step.team, int_dest, int_source, __VA_ARGS__);     \
  } else {                                                        \
    API(untyped)(step.team, step.dest, step.source, __VA_ARGS__); \
  }
#define ARITHMETIC(call, T)                                                                  \
  if (step.reduction == index++) {                                                           \
    API(call)                                                                                \
    (step.team, static_cast<T*>(step.dest), static_cast<const T*>(step.source), step.count); \
  }
#define REDUCE(name, T, op, Model) ARITHMETIC(name##_##op##_reduce, T)
#define REDUCE_SCATTER(name, T, op, Model) ARITHMETIC(name##_##op##_reducescatter, T)

int index = 0;
// clang-format off
switch (step.verb) {
  case Verb::kPut: TRANSFER(int_put, putmem, step.pe) break;
  case Verb::kPutNbi: TRANSFER(int_put_nbi, putmem_nbi, step.pe) break;
  case Verb::kGet: TRANSFER(int_get, getmem, step.pe) break;
  case Verb::kGetNbi: TRANSFER(int_get_nbi, getmem_nbi, step.pe) break;
  case Verb::kStridedPut:
    API(int_iput)(int_dest, int_source, kDestStride, kSourceStride, step.count, step.pe);
    break;
  case Verb::kStridedGet:
    API(int_iget)(int_dest, int_source, kDestStride, kSourceStride, step.count, step.pe);
    break;
  case Verb::kPutSignal:
    TRANSFER(int_put_signal, putmem_signal, step.signal, step.value, step.signal_op, step.pe)
    break;
  case Verb::kPutSignalNbi:
    TRANSFER(int_put_signal_nbi, putmem_signal_nbi, step.signal, step.value, step.signal_op, step.pe)
    break;
  case Verb::kBarrier: API(barrier)(step.team); break;
  case Verb::kBarrierAll: API(barrier_all)(); break;
  case Verb::kSync: API(team_sync)(step.team); break;
  case Verb::kSyncAll: API(sync_all)(); break;
  case Verb::kBroadcast: COLLECTIVE(int_broadcast, broadcastmem, step.count, step.pe) break;
  case Verb::kFcollect: COLLECTIVE(int_fcollect, fcollectmem, step.count) break;
  case Verb::kAlltoall: COLLECTIVE(int_alltoall, alltoallmem, step.count) break;
  case Verb::kReduce: CHECKED_REDUCTIONS(REDUCE) break;
  case Verb::kReduceScatter: CHECKED_REDUCTIONS(REDUCE_SCATTER) break;
  default: break;
}
  // clang-format on

#undef REDUCE_SCATTER
#undef REDUCE
#undef ARITHMETIC
#undef COLLECTIVE
#undef TRANSFER
#undef API

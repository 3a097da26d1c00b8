// Collectives, sends and receives: their arguments, and NCCL's types and operations.
#include <array>
#include <cstring>

#include "api/nccl/arguments.h"
#include "api/nccl/group.h"
#include "api/nccl/handles.h"

using namespace sundog;
using namespace sundog::nccl;

namespace {

using coll::Kind;
using Shared = std::shared_ptr<Comm>;

void set_operation(coll::Call& call, ncclRedOp_t op, Comm& communicator) {
  using enum arch::Op;
  constexpr std::array kOps{kSum, kProduct, kMax, kMin};
  const auto index = static_cast<int>(op);
  if (index >= 0 && index < std::ssize(kOps)) {
    call.reduction.op = kOps[index];
  } else if (op == ncclAvg) {
    call.scaling = {arch::Scaling::kDivide,
                    static_cast<std::uint64_t>(communicator.world()->size())};
  } else {
    const auto factor = communicator.factors().find(index);
    if (factor == communicator.factors().end() || factor->second.type != call.reduction.type) {
      fail(Cause::kArgument,
           "{} is not an operation for this type; pass one of ncclRedOp_t's names, or a live "
           "pre-multiplied sum of this communicator and type",
           index);
    }
    call.scaling = factor->second.scaling;
  }
}

// A configuration may be older or newer than ours. The fields that it lacks are left unset.
ncclCollConfig_t read_config(const ncclCollConfig_t* given) {
  ncclCollConfig_t config = NCCL_COLLCONFIG_INITIALIZER;
  if (given == nullptr) return config;
  if (given->size < offsetof(ncclCollConfig_t, ext) || given->magic != config.magic) {
    fail(Cause::kArgument,
         "the configuration is not initialised; begin with NCCL_COLLCONFIG_INITIALIZER");
  }
  std::memcpy(&config, given, std::min(given->size, sizeof config));
  if (config.maxCTAs != NCCL_CONFIG_UNDEF_INT && config.maxCTAs < 1) {
    fail(Cause::kArgument, "the configuration's `maxCTAs` is {}; set it to 1 or more",
         config.maxCTAs);
  }
  return config;
}

// A default argument is evaluated in the API function, and so gives the place of its call.
ncclResult_t collective(const char* name, Kind kind, const void* sendbuff, void* recvbuff,
                        size_t count, ncclDataType_t datatype, ncclRedOp_t op, int root,
                        ncclComm_t comm, cudaStream_t stream,
                        const ncclCollConfig_t* given_config = nullptr,
                        const void* return_address = __builtin_return_address(0)) {
  return record_group_error(with_communicator(name, comm, [&](const Shared& communicator) {
    const World& world = communicator->usable_world();
    const coll::TeamView& team = world.team().view();
    check_rank(world.size(), "root", root);
    coll::Call call{kind,
                    count,
                    {type_of(datatype)},
                    coll::Buffer::local(recvbuff),
                    coll::Buffer::local(sendbuff),
                    root};
    set_operation(call, op, *communicator);
    const ncclCollConfig_t config = read_config(given_config);
    if (config.maxCTAs > 0) call.max_blocks = std::min<int>(config.maxCTAs, call.max_blocks);
    const Stream where =
        place(world,
              {{"sendbuff", sendbuff, call.sends(team) ? call.source_bytes(team) : 0},
               {"recvbuff", recvbuff, call.receives(team) ? call.dest_bytes(team) : 0},
               {"scalar", call.scaling.factor, call.scaling.factor != nullptr && count != 0}},
              stream);
    return submit(Operation{name,
                            {communicator, communicator->connected()},
                            where,
                            call,
                            config.launchCompletionEvent},
                  return_address);
  }));
}

ncclResult_t message(const char* name, bool is_send, const void* buffer, size_t count,
                     ncclDataType_t datatype, int peer, ncclComm_t comm, cudaStream_t stream,
                     const void* return_address = __builtin_return_address(0)) {
  return record_group_error(with_communicator(name, comm, [&](const Shared& communicator) {
    const World& world = communicator->usable_world();
    check_rank(world.size(), "peer", peer);
    const std::size_t bytes = rma::bytes_of(count, arch::width_of(type_of(datatype)));
    const Stream where = place(world, {{is_send ? "sendbuff" : "recvbuff", buffer, bytes}}, stream);
    return submit(Operation{name,
                            {communicator, communicator->connected()},
                            where,
                            coll::Message{coll::Buffer::local(buffer).address, bytes,
                                          static_cast<std::int16_t>(peer), is_send, -1, nullptr}},
                  return_address);
  }));
}

}  // namespace

ncclResult_t ncclAllReduce(const void* sendbuff, void* recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
  return collective(__func__, Kind::kAllreduce, sendbuff, recvbuff, count, datatype, op, 0, comm,
                    stream);
}

ncclResult_t ncclReduceScatter(const void* sendbuff, void* recvbuff, size_t count,
                               ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                               cudaStream_t stream) {
  return collective(__func__, Kind::kReduceScatter, sendbuff, recvbuff, count, datatype, op, 0,
                    comm, stream);
}

ncclResult_t ncclReduce(const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t datatype,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
  return collective(__func__, Kind::kReduce, sendbuff, recvbuff, count, datatype, op, root, comm,
                    stream);
}

ncclResult_t ncclAllGather(const void* sendbuff, void* recvbuff, size_t count,
                           ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream) {
  return collective(__func__, Kind::kAllgather, sendbuff, recvbuff, count, datatype, ncclSum, 0,
                    comm, stream);
}

ncclResult_t ncclAlltoAll(const void* sendbuff, void* recvbuff, size_t count,
                          ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream) {
  return collective(__func__, Kind::kAlltoall, sendbuff, recvbuff, count, datatype, ncclSum, 0,
                    comm, stream);
}

ncclResult_t ncclBroadcast(const void* sendbuff, void* recvbuff, size_t count,
                           ncclDataType_t datatype, int root, ncclComm_t comm,
                           cudaStream_t stream) {
  return collective(__func__, Kind::kBroadcast, sendbuff, recvbuff, count, datatype, ncclSum, root,
                    comm, stream);
}

ncclResult_t ncclBcast(void* buff, size_t count, ncclDataType_t datatype, int root, ncclComm_t comm,
                       cudaStream_t stream) {
  return collective(__func__, Kind::kBroadcast, buff, buff, count, datatype, ncclSum, root, comm,
                    stream);
}

ncclResult_t ncclGather(const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t datatype,
                        int root, ncclComm_t comm, cudaStream_t stream) {
  return collective(__func__, Kind::kGather, sendbuff, recvbuff, count, datatype, ncclSum, root,
                    comm, stream);
}

ncclResult_t ncclScatter(const void* sendbuff, void* recvbuff, size_t count,
                         ncclDataType_t datatype, int root, ncclComm_t comm, cudaStream_t stream) {
  return collective(__func__, Kind::kScatter, sendbuff, recvbuff, count, datatype, ncclSum, root,
                    comm, stream);
}

ncclResult_t ncclAllReduceConfig(const void* sendbuff, void* recvbuff, size_t count,
                                 ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                                 cudaStream_t stream, const ncclCollConfig_t* config) {
  return collective(__func__, Kind::kAllreduce, sendbuff, recvbuff, count, datatype, op, 0, comm,
                    stream, config);
}

ncclResult_t ncclReduceScatterConfig(const void* sendbuff, void* recvbuff, size_t count,
                                     ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                                     cudaStream_t stream, const ncclCollConfig_t* config) {
  return collective(__func__, Kind::kReduceScatter, sendbuff, recvbuff, count, datatype, op, 0,
                    comm, stream, config);
}

ncclResult_t ncclReduceConfig(const void* sendbuff, void* recvbuff, size_t count,
                              ncclDataType_t datatype, ncclRedOp_t op, int root, ncclComm_t comm,
                              cudaStream_t stream, const ncclCollConfig_t* config) {
  return collective(__func__, Kind::kReduce, sendbuff, recvbuff, count, datatype, op, root, comm,
                    stream, config);
}

ncclResult_t ncclAllGatherConfig(const void* sendbuff, void* recvbuff, size_t count,
                                 ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream,
                                 const ncclCollConfig_t* config) {
  return collective(__func__, Kind::kAllgather, sendbuff, recvbuff, count, datatype, ncclSum, 0,
                    comm, stream, config);
}

ncclResult_t ncclAlltoAllConfig(const void* sendbuff, void* recvbuff, size_t count,
                                ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream,
                                const ncclCollConfig_t* config) {
  return collective(__func__, Kind::kAlltoall, sendbuff, recvbuff, count, datatype, ncclSum, 0,
                    comm, stream, config);
}

ncclResult_t ncclBroadcastConfig(const void* sendbuff, void* recvbuff, size_t count,
                                 ncclDataType_t datatype, int root, ncclComm_t comm,
                                 cudaStream_t stream, const ncclCollConfig_t* config) {
  return collective(__func__, Kind::kBroadcast, sendbuff, recvbuff, count, datatype, ncclSum, root,
                    comm, stream, config);
}

ncclResult_t ncclGatherConfig(const void* sendbuff, void* recvbuff, size_t count,
                              ncclDataType_t datatype, int root, ncclComm_t comm,
                              cudaStream_t stream, const ncclCollConfig_t* config) {
  return collective(__func__, Kind::kGather, sendbuff, recvbuff, count, datatype, ncclSum, root,
                    comm, stream, config);
}

ncclResult_t ncclScatterConfig(const void* sendbuff, void* recvbuff, size_t count,
                               ncclDataType_t datatype, int root, ncclComm_t comm,
                               cudaStream_t stream, const ncclCollConfig_t* config) {
  return collective(__func__, Kind::kScatter, sendbuff, recvbuff, count, datatype, ncclSum, root,
                    comm, stream, config);
}

ncclResult_t ncclSend(const void* sendbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return message(__func__, true, sendbuff, count, datatype, peer, comm, stream);
}

ncclResult_t ncclRecv(void* recvbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return message(__func__, false, recvbuff, count, datatype, peer, comm, stream);
}

ncclResult_t ncclRedOpCreatePreMulSum(ncclRedOp_t* op, void* scalar, ncclDataType_t datatype,
                                      ncclScalarResidence_t residence, ncclComm_t comm) {
  return with_communicator(__func__, comm, [&](const Shared& communicator) {
    Comm::Factor factor{type_of(datatype), {arch::Scaling::kMultiply}};
    required(static_cast<char*>(scalar), "scalar");
    if (residence == ncclScalarDevice) {
      factor.scaling.factor = scalar;
    } else {
      std::memcpy(&factor.scaling.value, scalar, arch::width_of(factor.type));
    }
    int index = ncclNumOps;
    while (communicator->factors().contains(index)) index++;
    required(op, "op") = static_cast<ncclRedOp_t>(index);
    communicator->factors().emplace(index, factor);
    return ncclSuccess;
  });
}

ncclResult_t ncclRedOpDestroy(ncclRedOp_t op, ncclComm_t comm) {
  return with_communicator(__func__, comm, [&](const Shared& communicator) {
    if (communicator->factors().erase(op) == 1) return ncclSuccess;
    fail(Cause::kArgument,
         "{} is not a live pre-multiplied sum of this communicator; destroy each once",
         static_cast<int>(op));
  });
}

SUNDOG_PROFILED(ncclAllReduce);
SUNDOG_PROFILED(ncclReduceScatter);
SUNDOG_PROFILED(ncclReduce);
SUNDOG_PROFILED(ncclAllGather);
SUNDOG_PROFILED(ncclAlltoAll);
SUNDOG_PROFILED(ncclBroadcast);
SUNDOG_PROFILED(ncclBcast);
SUNDOG_PROFILED(ncclGather);
SUNDOG_PROFILED(ncclScatter);
SUNDOG_PROFILED(ncclAllReduceConfig);
SUNDOG_PROFILED(ncclReduceScatterConfig);
SUNDOG_PROFILED(ncclReduceConfig);
SUNDOG_PROFILED(ncclAllGatherConfig);
SUNDOG_PROFILED(ncclAlltoAllConfig);
SUNDOG_PROFILED(ncclBroadcastConfig);
SUNDOG_PROFILED(ncclGatherConfig);
SUNDOG_PROFILED(ncclScatterConfig);
SUNDOG_PROFILED(ncclSend);
SUNDOG_PROFILED(ncclRecv);
SUNDOG_PROFILED(ncclRedOpCreatePreMulSum);
SUNDOG_PROFILED(ncclRedOpDestroy);

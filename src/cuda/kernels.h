// The kernels of kernels.cu, loaded into the current context for as long as that lives.
#pragma once

#include <string>

#include "cuda/driver.h"
#include "sundog/coll/call.h"

namespace sundog::cuda {

class Kernels {
 public:
  struct Family {
    CUfunction packets;
    CUfunction bulk;
  };
  const Family& family_for(const coll::Call& call, coll::Algorithm algorithm) const;
  CUfunction leader_for(const coll::Call& call) const;

  // Whether they were compiled to wait for the kernel before them, and so may start as it ends.
  bool can_overlap() const;

 private:
  CUfunction load(const std::string& name) const;
  Family load_family(const std::string& name) const;

  struct Sums {
    Family of_float;
    Family of_half;
    Family of_bfloat16;
  };
  Sums load_sums(const std::string& name) const;

  CUmodule module_ = load_own_module();
  Family any_ = load_family("any");
  Family moves_ = load_family("moves");
  Sums allreduce_ = load_sums("allreduce");
  Sums reduce_scatter_ = load_sums("reduce_scatter");
  CUfunction lead_any_ = load("sundog_lead_any");
  CUfunction lead_moves_ = load("sundog_lead_moves");
  CUfunction lead_float_ = load("sundog_lead_float");
  CUfunction lead_half_ = load("sundog_lead_half");
  CUfunction lead_bfloat16_ = load("sundog_lead_bfloat16");

 public:
  CUfunction handshake = load("sundog_handshake");
  CUfunction brief_messages = load("sundog_brief_messages");
  CUfunction few_messages = load("sundog_few_messages");
  CUfunction many_messages = load("sundog_many_messages");
  CUfunction store_messages = load("sundog_store_messages");
  CUfunction await_leader = load("sundog_await_leader");
  CUfunction stage_tiles = load("sundog_stage_tiles");
  CUfunction few_rendezvous = load("sundog_few_rendezvous");
  CUfunction many_rendezvous = load("sundog_many_rendezvous");
  CUfunction halo_send = load("sundog_halo_send");
  CUfunction halo_await = load("sundog_halo_await");
  CUfunction halo_unpack = load("sundog_halo_unpack");
  CUfunction proxy = load("sundog_proxy");
  CUfunction request = load("sundog_request");
  CUfunction atomic = load("sundog_atomic");
  CUfunction stamp = load("sundog_stamp");
  CUfunction serve_inbox = load("sundog_serve_inbox");
  CUfunction wait = load("sundog_wait");
};

}  // namespace sundog::cuda

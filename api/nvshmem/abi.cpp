// The layouts that a program's kernels have compiled in, and share with the library. When one of
// these assertions fails, raise SUNDOG_ABI_VERSION, and then correct the numbers here.
#include <cstddef>

#include "sundog/coll/channel.h"
#include "sundog/coll/proxy_mailbox.h"
#include "sundog/device/kernel_state.h"
#include "sundog/halo/view.h"
#include "sundog/version.h"

namespace sundog {

static_assert(SUNDOG_ABI_VERSION == 8, "the numbers below are those of this version");

static_assert(sizeof(device::KernelState) == 272);
static_assert(offsetof(device::KernelState, predefined) == 40);
static_assert(offsetof(device::KernelState, teams) == 200);
static_assert(offsetof(device::KernelState, extents) == 208);
static_assert(offsetof(device::KernelState, device_status) == 216);
static_assert(offsetof(device::KernelState, fifo) == 224);
static_assert(offsetof(device::KernelState, slot_map) == 232);
static_assert(offsetof(device::KernelState, scope) == 256);
static_assert(offsetof(device::KernelState, fifo_for_updates) == 264);

static_assert(sizeof(device::KernelTeam) == 48);
static_assert(offsetof(device::KernelTeam, handle) == 40);

static_assert(sizeof(device::KernelExtents) == 65544);
static_assert(offsetof(device::KernelExtents, blocks) == 8);

static_assert(sizeof(rma::SegmentView) == 40);
static_assert(offsetof(rma::SegmentView, slots) == 8);
static_assert(offsetof(rma::SegmentView, stride) == 16);
static_assert(offsetof(rma::SegmentView, bytes) == 24);
static_assert(offsetof(rma::SegmentView, number) == 32);

static_assert(sizeof(rma::SlotMap) == 24);
static_assert(offsetof(rma::SlotMap, row) == 4);
static_assert(offsetof(rma::SlotMap, pes) == 8);
static_assert(offsetof(rma::SlotMap, slots) == 16);

static_assert(sizeof(coll::TeamView) == 40);
static_assert(offsetof(coll::TeamView, scratch) == 8);
static_assert(offsetof(coll::TeamView, mailbox) == 16);
static_assert(offsetof(coll::TeamView, rank) == 24);
static_assert(offsetof(coll::TeamView, size) == 28);
static_assert(offsetof(coll::TeamView, slot) == 32);
static_assert(offsetof(coll::TeamView, forced) == 36);
static_assert(offsetof(coll::TeamView, pushes) == 37);
static_assert(offsetof(coll::TeamView, mailbox_lines) == 38);

static_assert(sizeof(coll::Member) == 16);
static_assert(offsetof(coll::Member, pe) == 8);
static_assert(offsetof(coll::Member, slot) == 12);

static_assert(sizeof(arch::DeviceStatus) == 12480);
static_assert(offsetof(arch::DeviceStatus, trap) == 4);
static_assert(offsetof(arch::DeviceStatus, state) == 8);
static_assert(offsetof(arch::DeviceStatus, fault) == 16);
static_assert(offsetof(arch::DeviceStatus, call) == 72);
static_assert(offsetof(arch::DeviceStatus, has_given_up) == 136);
static_assert(offsetof(arch::DeviceStatus, waits) == 144);
static_assert(offsetof(arch::DeviceStatus, inbox) == 12432);

static_assert(sizeof(rma::ProxyFifo) == 24);
static_assert(offsetof(rma::ProxyFifo, device_status) == 8);
static_assert(offsetof(rma::ProxyFifo, tickets) == 16);
static_assert(offsetof(rma::ProxyFifo, admitted) == 20);

static_assert(sizeof(rma::Request) == 512);
static_assert(offsetof(rma::Request, kind) == 4);
static_assert(offsetof(rma::Request, is_awaited) == 5);
static_assert(offsetof(rma::Request, pe) == 8);
static_assert(offsetof(rma::Request, target) == 16);
static_assert(offsetof(rma::Request, buffer) == 24);
static_assert(offsetof(rma::Request, strides) == 32);
static_assert(offsetof(rma::Request, atomic) == 64);
static_assert(offsetof(rma::Request, payload) == 128);

static_assert(sizeof(coll::ProxyMailbox) == 5888);
static_assert(offsetof(coll::ProxyMailbox, call) == 64);
static_assert(offsetof(coll::ProxyMailbox, blocks) == 168);
static_assert(offsetof(coll::ProxyMailbox, message_count) == 172);
static_assert(offsetof(coll::ProxyMailbox, messages) == 184);
static_assert(offsetof(coll::ProxyMailbox, copiers) == 3840);
static_assert(offsetof(coll::ProxyMailbox::Copier, request) == 8);
static_assert(offsetof(coll::ProxyMailbox::Copier, acked) == 128);

static_assert(sizeof(coll::Call) == 104);
static_assert(offsetof(coll::Call, count) == 8);
static_assert(offsetof(coll::Call, reduction) == 16);
static_assert(offsetof(coll::Call, dest) == 24);
static_assert(offsetof(coll::Call, source) == 48);
static_assert(offsetof(coll::Call, root) == 72);
static_assert(offsetof(coll::Call, control) == 76);
static_assert(offsetof(coll::Call, max_blocks) == 78);
static_assert(offsetof(coll::Call, scaling) == 80);

static_assert(sizeof(halo::Box) == 96);
static_assert(sizeof(halo::Tile) == 24);
static_assert(sizeof(halo::Link) == 256);
static_assert(sizeof(halo::Neighbour) == 112);
static_assert(sizeof(halo::State) == 304);
static_assert(sizeof(halo::View) == 136);

static_assert(sizeof(coll::Epochs) == 8);
static_assert(coll::scratch::kExitCounts == 1024);
static_assert(coll::scratch::kDataMailboxes == 1152);
static_assert(coll::scratch::kChannelMailboxes == 136320);
static_assert(coll::scratch::kMembers == 205952);
static_assert(coll::scratch::kBytes == 262144);
static_assert(shmem::kMaxTeams == 2048);
static_assert(rma::ProxyFifo::kSlots == 1024);

}  // namespace sundog

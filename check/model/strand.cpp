#include "check/model/strand.h"

#include <algorithm>
#include <utility>

namespace sundog::check {
namespace {

// How an operation in flight stands. With its route, this names its plane.
enum Stage : unsigned { kSent, kFenced, kRequested, kStages };

constexpr std::uint64_t plane_for(unsigned context, unsigned stage, int pe = 0) {
  return 1 + (std::uint64_t{context} * kStages + stage) * Route::kPes + pe;
}

constexpr std::uint64_t kPlanes = plane_for(Route::kContexts, 0);
static_assert(kPlanes < std::uint64_t{1} << (64 - kEventBits));

}  // namespace

bool Strand::knows_start_of(Event operation) const {
  const auto has_begun = [&](const HappensBefore& knowledge) {
    return std::ranges::any_of(knowledge.in_planes(1, kPlanes),
                               [&](Span begun) { return begun.events().holds(operation); });
  };
  return has_begun(own_) || (heritage_ != nullptr && has_begun(*heritage_));
}

const HappensBefore& Strand::release() {
  if (heritage_ != nullptr) own_.join(*std::exchange(heritage_, nullptr));
  return release_news();
}

// A route is the same for every PE that sends by it, so others' operations are left out.
HappensBefore Strand::what_precedes(Route route) {
  HappensBefore before = release();
  const std::uint64_t plane = plane_for(route.context, kFenced, route.pe);
  for (const Span fenced : own_.in_planes(plane, plane + 1)) {
    if (numbering_->supply().is_own(fenced.events().first)) before.add(fenced.events());
  }
  return before;
}

Strand::Delivery Strand::begin(Route route, unsigned stage) {
  const std::uint64_t plane = plane_for(route.context, stage, route.pe);
  Delivery delivery{numbering_->next(plane), what_precedes(route)};
  delivery.carried.add(delivery.event);
  own_.add(in_plane(plane, delivery.event));
  return delivery;
}

Strand::Delivery Strand::send(Route route) { return begin(route, kSent); }

Strand::Delivery Strand::send_and_await(Route route) {
  own_ = what_precedes(route);
  const Event event = now();
  return {event, release()};
}

Strand::Delivery Strand::request(Route route) { return begin(route, kRequested); }

void Strand::fence(unsigned context) {
  constexpr std::uint64_t kShift = in_plane(plane_for(0, kFenced) - plane_for(0, kSent), 0);
  HappensBefore fenced;
  for (const Span sent :
       release().in_planes(plane_for(context, kSent), plane_for(context, kFenced))) {
    if (numbering_->supply().is_own(sent.events().first)) {
      fenced.add({sent.first + kShift, sent.end + kShift});
    }
  }
  own_.join(fenced);
}

bool Strand::complete(unsigned first_context, unsigned end_context) {
  HappensBefore done;
  for (const Span begun :
       release().in_planes(plane_for(first_context, 0), plane_for(end_context, 0))) {
    if (numbering_->supply().is_own(begun.events().first)) done.add(begun.events());
  }
  if (done.is_empty()) return false;
  numbering_->end_operations(done);
  own_.join(done);
  return true;
}

}  // namespace sundog::check

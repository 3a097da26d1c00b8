#include "check/words.h"

#include "check/accesses.h"
#include "check/counter_rechecks.h"
#include "check/opaque_sync.h"
#include "sundog/check/calls.h"

namespace sundog::check {
namespace {

Word& word_at(Location place) {
  auto& words = session().pe_state(place.pe()).words;
  return words[place.name() % words.size()];
}

// What a call tells the program, and so what the program may rely on.
enum class Answer { kThatItHolds, kAValueThatMeetsIt, kThePresentValue };

Answer answer_of(const Origin& origin) {
  if (origin.has(shmem::Trait::kReturnsPresent)) return Answer::kThePresentValue;
  return origin.has(shmem::Trait::kReturnsMatch) ? Answer::kAValueThatMeetsIt
                                                 : Answer::kThatItHolds;
}

// If the program gets a value, it may rely on that. So it gets the earliest that it could have
// seen, unless it has had that already and is asking for more.
Word::Moment moment_seen(Actor& actor, Location place, const Word& word,
                         const rma::Condition& condition, Answer answer) {
  if (answer == Answer::kThePresentValue) return word.present();
  if (answer == Answer::kThatItHolds) return word.least_meeting(condition, actor.strand);
  Word::Moment moment = word.first_meeting(condition, actor.strand);
  const auto [told, is_first] = actor.told.try_emplace(place.name());
  if (!is_first && moment.updates <= told->second) moment = word.present();
  told->second = moment.updates;
  return moment;
}

// Of the puts of one word that lead up to entry `last`, the first that would have ended the wait.
// The variable may have been reset after one that the waiter knows of.
unsigned first_put_meeting(PeState& pe_state, unsigned last, Location place,
                           const rma::Condition& condition, const Strand& waiter) {
  const std::uint64_t name = PeState::name_of_word(place.name(), condition.width);
  if (pe_state.target_of_put(last) != name) return last;
  unsigned first = last;
  for (unsigned i = last; i-- > 0;) {
    if (pe_state.target_of_put(i) != name) continue;
    if (waiter.knows(pe_state.puts[i].event) || !condition.is_met_by(0, pe_state.puts[i].value))
      break;
    first = i;
  }
  return first;
}

// A flag that was written by a put has no Word, but the last such put is in the shadow.
void acquire_puts(Strand& strand, Location place, const rma::Condition& condition, Answer answer) {
  const unsigned bytes = ((1U << condition.width) - 1) << place.offset % Granule::kBytes;
  PeState& pe_state = session().pe_state(place.pe());
  for (const Access access : place.granule().accesses()) {
    if (!access.writes() || (access.bytes() & bytes) == 0 ||
        site_of(access).manner.role != Manner::kPut) {
      continue;
    }
    const std::lock_guard lock(pe_state.puts_lock);
    unsigned entry = 0;
    while (entry < pe_state.puts.size() && pe_state.puts[entry].event != access.event()) entry++;
    if (entry == pe_state.puts.size()) {
      if (!strand.knows(access.event()))
        strand.acquire(session().archive().read(pe_state.puts.folded()));
      continue;
    }
    if (answer == Answer::kThatItHolds) {
      entry = first_put_meeting(pe_state, entry, place, condition, strand);
    }
    strand.acquire(session().archive().read(pe_state.puts[entry].carried));
  }
}

// For one variable that has met its condition. Returns the value that did so, if that is on record.
std::optional<std::uint64_t> observe(Actor& actor, const Origin& origin,
                                     const rma::Condition& condition) {
  const std::optional<Location> place = place_of(condition.variables);
  Strand& strand = actor.strand;
  clock_of(condition.variables).draw_into(strand);
  acquire_from_opaque_kernels(strand);
  if (!place) return std::nullopt;

  const Answer answer = answer_of(origin);
  CounterWait wait{&word_at(*place), {}, 0, strand.release(), {}};
  review_waits(wait.word);
  bool is_counter = false;
  {
    const HeldWord word(*place, condition.variables, condition.width);
    wait.moment = moment_seen(actor, *place, *word, condition, answer);
    wait.guaranteed = word->guaranteed_at(session().archive(), wait.moment, 0);
    is_counter = word->is_counter();
  }
  strand.acquire(wait.guaranteed);
  acquire_puts(strand, *place, condition, answer);

  stop_relying();
  wait.event = strand.now();
  const unsigned site = site_for(origin.return_address, origin.call, {Manner::kWait}, actor.runner);
  record(actor, condition.variables, condition.width, {wait.event, site, Access::kAtomic});
  strand.release_news();  // a plain access must not pass for a repeat of this one

  const std::uint64_t value = wait.moment.value;
  if (is_counter) rely_on(std::move(wait));
  if (answer == Answer::kThatItHolds || !condition.is_met_by(0, value)) return std::nullopt;
  return value;
}

rma::Condition only(rma::Condition condition, std::size_t index) {
  condition.variables = condition.variable(index);
  if (condition.values != nullptr) {
    condition.values = static_cast<const char*>(condition.values) + index * condition.width;
  }
  return condition;
}

rma::Condition opposite_of(rma::Condition condition) {
  static_assert((rma::kEqual ^ 1) == rma::kNotEqual && (rma::kGreater ^ 1) == rma::kLessOrEqual &&
                (rma::kLess ^ 1) == rma::kGreaterOrEqual);
  condition.comparison ^= 1;
  return condition;
}

}  // namespace

HeldWord::HeldWord(Location place, const void* variable, unsigned width)
    : variable_(variable), width_(width), word_(word_at(place)), lock_(word_.lock) {
  word_.attach(session().archive(), place.name(), width, value());
}

std::uint64_t HeldWord::value() const {
  return rma::AcquiringReader{arch::Cpu::scope}(variable_, width_);
}

void HeldWord::note(Word::Change change, const Strand::Delivery& delivery) const {
  word_.update(session().archive(), change, value(), delivery.event, delivery.carried,
               /*sums_up=*/is_acquired_);
}

void HeldWord::acquire_all(Strand& strand) {
  is_acquired_ = true;
  stop_relying();
  strand.acquire(word_.everything(session().archive()));
  acquire_from_opaque_kernels(strand);
}

void note_put(int pe, const Strand::Delivery& delivery, const std::optional<rma::Atomic>& word) {
  const std::optional<Location> place = word ? place_of(word->word) : std::nullopt;
  PeState& pe_state = session().pe_state(pe);
  const std::lock_guard lock(pe_state.puts_lock);
  pe_state.puts.add(session().archive(), delivery.event, word ? word->value : 0, delivery.carried);
  pe_state.target_of_put(pe_state.puts.size() - 1) =
      place ? PeState::name_of_word(place->name(), word->width) : 0;
}

std::uint64_t conclude(const Origin& origin, const Look& look) {
  const rma::Condition& condition = look.condition;
  std::uint64_t result = look.result;
  with_actor([&](Actor& actor) {
    const auto see = [&](std::size_t i) { return observe(actor, origin, only(condition, i)); };
    if (look.quorum == rma::Quorum::kSome) {
      for (std::size_t i = 0; i < look.result; i++) see(look.indices[i]);
    } else if (look.quorum == rma::Quorum::kAny) {
      if (look.result != rma::kNone) see(look.result);
    } else if (look.waits || look.result != 0) {
      for (std::size_t i = 0; i < condition.count; i++) {
        if (condition.includes(i)) result = see(i).value_or(result);
      }
    } else if (condition.count == 1) {
      observe(actor, origin, opposite_of(condition));  // a loop may poll for as long as one holds
    }
  });
  return result;
}

}  // namespace sundog::check

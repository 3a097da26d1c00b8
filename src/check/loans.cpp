#include "check/loans.h"

#include <map>
#include <mutex>

#include "base/per_process.h"
#include "check/report.h"

namespace sundog::check {

std::atomic<std::uintptr_t> loans_start;
std::atomic<std::uintptr_t> loans_end;

namespace {

struct Loan {
  std::uintptr_t start;
  Access access;
  const Actor* lender;
};

// They do not overlap: a new one takes the place of those that it meets.
struct Loans {
  SpinLock lock;
  std::map<std::uintptr_t, Loan> by_end;

  void publish_bounds() const {
    loans_start.store(by_end.empty() ? 0 : by_end.begin()->second.start, std::memory_order_relaxed);
    loans_end.store(by_end.empty() ? 0 : by_end.rbegin()->first, std::memory_order_relaxed);
  }
};

template <class IsOver>
void end_loans(IsOver is_over) {
  Loans& loans = per_process<Loans>();
  const std::lock_guard lock(loans.lock);
  std::erase_if(loans.by_end, [&](const auto& entry) { return is_over(entry.second); });
  loans.publish_bounds();
}

}  // namespace

void check_loans(const Actor& actor, std::uintptr_t start, std::size_t bytes, Access access) {
  if (!may_be_lent(start, bytes)) return;
  Loans& loans = per_process<Loans>();
  const std::lock_guard lock(loans.lock);
  for (auto entry = loans.by_end.upper_bound(start);
       entry != loans.by_end.end() && entry->second.start < start + bytes; ++entry) {
    const Loan& loan = entry->second;
    if ((!access.writes() && !loan.access.writes()) || actor.strand.knows(loan.access.event())) {
      continue;
    }
    report({LentBytes{std::max(start, loan.start) - loan.start, entry->first - loan.start},
            loan.access, access, doubt_about(loan.access, actor.strand)});
  }
}

void add_loan(Actor& actor, std::uintptr_t start, std::size_t bytes, Access access) {
  Loans& loans = per_process<Loans>();
  const std::lock_guard lock(loans.lock);
  auto old = loans.by_end.upper_bound(start);
  while (old != loans.by_end.end() && old->second.start < start + bytes) {
    old = loans.by_end.erase(old);
  }
  loans.by_end.emplace(start + bytes, Loan{start, access, &actor});
  loans.publish_bounds();
  actor.has_lent = true;
}

void end_loans_known_to(const Strand& strand) {
  if (loans_end.load(std::memory_order_relaxed) == 0) return;
  end_loans([&](const Loan& loan) { return strand.knows(loan.access.event()); });
}

void end_loans_by(Actor& actor) {
  if (!std::exchange(actor.has_lent, false)) return;
  end_loans([&](const Loan& loan) { return loan.lender == &actor; });
}

}  // namespace sundog::check

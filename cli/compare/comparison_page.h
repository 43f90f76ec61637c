#ifndef FLEETPROF_CLI_COMPARE_COMPARISON_PAGE_H_
#define FLEETPROF_CLI_COMPARE_COMPARISON_PAGE_H_

#include <string>

#include "cli/compare/page.h"
#include "fleetprof/v1/compare.pb.h"

namespace fleetprof {

// The verdict, a row for each cell, and the details of the cells that have
// something to show. Unless `all` is set, long lists are cut short.
void WriteComparison(const v1::CompareResponse& answer, bool all, Page* page);

// "added", "removed", "fell out of a delegate" or "went into a delegate".
std::string KindName(v1::ProgramChange::Kind kind);

// "within devices", "across devices", "unpaired" or nothing.
std::string PairingName(v1::Pairing pairing);

// What sets a CellComparison or CellNoise apart from the usual: a traced steady
// state. Its signature helps only if `with_signature`.
template <typename Message>
std::string MarksOf(const Message& cell, bool with_signature) {
  std::string marks;
  const auto mark = [&marks](bool applies, const std::string& text) {
    if (applies) marks += (marks.empty() ? "" : ", ") + text;
  };
  mark(with_signature && !cell.signature().empty(),
       "events " + cell.signature());
  mark(!cell.traced(), "untraced");
  mark(cell.phase() == v1::PHASE_FIRST, "first inference");
  return marks;
}

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_COMPARE_COMPARISON_PAGE_H_

#include "cli/compare/comparison_page.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/str_cat.h"
#include "analysis/judge/judge.h"
#include "analysis/judge/wording.h"
#include "base/text.h"
#include "cli/common/cells.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

// These keep Markdown within what a pull-request comment can hold.
constexpr size_t kMostCells = 60;
constexpr size_t kMostDetails = 8;
constexpr size_t kMostOperators = 10;

// A cell with what the answer lists for it.
struct Listing {
  const v1::CellComparison* cell = nullptr;
  std::vector<const v1::OperatorChange*> operators;
  std::vector<const v1::ProgramChange*> changes;
};

bool Moved(v1::Verdict verdict) {
  return verdict == v1::VERDICT_REGRESSED || verdict == v1::VERDICT_IMPROVED;
}

bool HasFindings(const Listing& one) {
  const auto& metrics = one.cell->metrics();
  return !one.operators.empty() || !one.changes.empty() ||
         std::ranges::any_of(metrics, [](const v1::MetricComparison& metric) {
           return Moved(metric.verdict()) ||
                  (metric.blocks() && metric.has_head());
         });
}

std::vector<Listing> CasesOf(const v1::CompareResponse& answer) {
  std::vector<Listing> cases;
  for (const v1::CellComparison& cell : answer.cells()) {
    cases.push_back({&cell});
  }
  for (const v1::OperatorChange& op : answer.operators()) {
    if (op.cell() < cases.size()) cases[op.cell()].operators.push_back(&op);
  }
  for (const v1::ProgramChange& op : answer.program_changes()) {
    if (op.cell() < cases.size()) cases[op.cell()].changes.push_back(&op);
  }
  return cases;
}

Cell AddedCell(double added, v1::Unit unit) {
  return Cell::Number(
      added, (added < 0 ? "-" : "+") + FormatValue(std::abs(added), unit));
}

Cell InstructionCell(int32_t id) {
  return id < 0 ? Cell() : Cell::Number(id, absl::StrCat(id));
}

// Of a Change or an OperatorChange. An exact change has none to show.
template <typename Message>
std::string IntervalOf(const Message& change) {
  if (!change.has_low() || change.low() == change.high()) return "";
  return FormatChange(change.low()) + " to " + FormatChange(change.high());
}

std::string VerdictOf(const v1::CellComparison& cell) {
  if (cell.verdict() == v1::VERDICT_NO_DATA) {
    if (!Blocks(cell)) return cell.new_case() ? "new" : "not required";
    return cell.head().attempt_count() == 0 ? "no data in the head" : "no data";
  }
  if (cell.launches_needed() == 0) return VerdictName(cell.verdict());
  return absl::StrCat(VerdictName(cell.verdict()), ": needs ",
                      FormatNeed(cell.launches_needed(), cell.pairing()));
}

std::string VerdictOf(const v1::MetricComparison& metric) {
  if (metric.verdict() == v1::VERDICT_INCONCLUSIVE && !metric.blocks()) {
    return "within its margin";
  }
  return VerdictName(metric.verdict()) +
         (metric.accepted().empty() ? "" : ", accepted");
}

// Base, head, change and interval.
void AddFigures(const v1::MetricComparison& metric, Page::Row* row) {
  row->insert(row->end(),
              {metric.has_base()
                   ? ValueCell(metric.base(), metric.unit(), metric.unit_name())
                   : Cell(),
               metric.has_head()
                   ? ValueCell(metric.head(), metric.unit(), metric.unit_name())
                   : Cell(),
               metric.has_change() ? ChangeCell(metric.change()) : Cell(),
               IntervalOf(metric)});
}

std::string FailuresOf(const v1::CellComparison& cell) {
  if (cell.base().failed_count() + cell.head().failed_count() == 0) return "";
  return absl::StrCat(
      cell.base().failed_count(), " of ", cell.base().attempt_count(), ", ",
      cell.head().failed_count(), " of ", cell.head().attempt_count());
}

std::string SampleOf(const v1::CellSide& side) {
  const uint32_t weighed = side.launch_count() - side.set_aside_count();
  std::string text =
      absl::StrCat(Counted(weighed, "launch", "launches"), " on ",
                   Counted(side.device_count(), "device"));
  if (side.failed_count() > 0) {
    absl::StrAppend(&text, " (", side.failed_count(), " of ",
                    side.attempt_count(), " failed)");
  }
  return text;
}

std::string DescribeSamples(const v1::CellComparison& cell) {
  const std::string base = SampleOf(cell.base());
  const std::string head = SampleOf(cell.head());
  const std::string sizes =
      base == head ? "Each side has " + base
                   : absl::StrCat("The base has ", base, ", the head ", head);
  switch (cell.pairing()) {
    case v1::PAIRING_LAUNCH_PAIRS:
      return absl::StrCat(sizes, "; the samples are ",
                          Counted(cell.pair_count(), "pair"), ".");
    case v1::PAIRING_ACROSS_DEVICES:
      return sizes + "; each device's difference is one sample.";
    case v1::PAIRING_UNPAIRED:
      return sizes +
             "; too few are on both sides to pair, so each device is one "
             "sample.";
    default:
      return sizes + (cell.head().device_count() > 1
                          ? "; each device is compared with itself."
                          : ".");
  }
}

std::string DescribeOperators(const Listing& one) {
  const v1::CellComparison& cell = *one.cell;
  if (cell.operators_tested() == 0) {
    if (cell.operators_below_resolution() == 0 || !cell.latency().has_low()) {
      return "No operator was tested.";
    }
    return "No operator was tested: all are below the clock's resolution.";
  }
  const auto moved =
      std::count_if(one.operators.begin(), one.operators.end(),
                    [](const auto* op) { return Moved(op->verdict()); });
  std::string text = absl::StrCat(
      "Of ", Counted(cell.operators_tested(), "operator"), " tested, ",
      moved == 0 ? "none" : FormatCount(static_cast<double>(moved)),
      " clearly moved");
  if (cell.has_shared_shift()) {
    absl::StrAppend(&text, " beyond the ", FormatChange(cell.shared_shift()),
                    " that all share");
  }
  if (const uint32_t count = cell.operators_below_resolution(); count > 0) {
    absl::StrAppend(&text, "; ", FormatCount(count), " more ",
                    count == 1 ? "is" : "are", " below the clock's resolution");
  }
  return text + ".";
}

class Writer {
 public:
  Writer(const v1::CompareResponse& answer, bool all, Page* page)
      : answer_(answer), all_(all), page_(*page) {
    std::set<std::pair<std::string, std::string>> nameless;
    for (const v1::CellComparison& cell : answer.cells()) {
      if (cell.signature().empty()) continue;
      signatures_ |= !nameless.emplace(cell.model(), cell.device_type()).second;
    }
  }

  void Write() {
    page_.AddLead(answer_.summary());
    page_.AddWarnings({answer_.warnings().begin(), answer_.warnings().end()});
    WriteCases(CasesOf(answer_));
    page_.AddParagraph("Policy: " + answer_.policy() + ".");
    if (!answer_.page_url().empty()) {
      page_.AddLink("Every launch and operator", answer_.page_url());
    }
  }

 private:
  void WriteCases(std::vector<Listing> cases) {
    if (cases.size() == 1) WriteDetails(cases.front());
    if (cases.size() <= 1) return;
    WriteOverview(cases);
    std::erase_if(cases, [this](const Listing& one) {
      return all_ ? one.cell->metrics().empty() : !HasFindings(one);
    });
    const size_t shown = Shown(cases.size(), kMostDetails);
    for (size_t i = 0; i < shown; ++i) {
      const v1::CellComparison& cell = *cases[i].cell;
      const std::string marks = MarksOf(cell, signatures_);
      page_.AddHeading(NameOfCase(KeyOf(cell)) +
                       (marks.empty() ? "" : " (" + marks + ")"));
      WriteDetails(cases[i]);
    }
    NoteRest(cases.size() - shown, "more case");
  }

  size_t Shown(size_t count, size_t most) const {
    return all_ ? count : std::min(count, most);
  }

  void NoteRest(size_t count, absl::string_view noun) {
    if (count == 0) return;
    page_.AddParagraph("(--all shows " + Counted(count, noun) + ".)");
  }

  void WriteOverview(const std::vector<Listing>& cases) {
    const size_t shown = Shown(cases.size(), kMostCells);
    std::vector<Page::Row> rows;
    std::set<std::string> pairings;
    for (const Listing& one : cases) {
      if (one.cell->has_latency()) {
        pairings.insert(PairingName(one.cell->pairing()));
      }
    }
    for (size_t i = 0; i < shown; ++i) {
      const v1::CellComparison& cell = *cases[i].cell;
      const v1::MetricComparison* metric =
          FindComparison(cell, cell.deciding_metric());
      if (metric == nullptr && !cell.metrics().empty()) {
        metric = &cell.metrics(0);
      }
      if (metric == nullptr) metric = &v1::MetricComparison::default_instance();
      Page::Row& row = rows.emplace_back(Page::Row{
          cell.model(), cell.method(), cell.backend(), cell.device_type(),
          MarksOf(cell, signatures_), metric->name()});
      AddFigures(*metric, &row);
      row.insert(row.end(),
                 {absl::StrCat(cell.base().launch_count(), ", ",
                               cell.head().launch_count()),
                  FailuresOf(cell),
                  pairings.size() > 1 ? PairingName(cell.pairing()) : "",
                  VerdictOf(cell)});
    }
    page_.AddTable({"model", "method", "backend", "device type", "runs",
                    "metric", "base", "head", "change", "95% interval",
                    "launches", "failed", "pairing", "verdict"},
                   rows);
    NoteRest(cases.size() - shown, "more row");
  }

  void WriteDetails(const Listing& one) {
    const v1::CellComparison& cell = *one.cell;
    std::vector<Page::Row> rows;
    for (const v1::MetricComparison& metric : cell.metrics()) {
      Page::Row& row = rows.emplace_back(Page::Row{metric.name()});
      AddFigures(metric, &row);
      row.insert(
          row.end(),
          {Cell::Number(metric.margin(), DescribeMargin(metric)),
           metric.has_budget()
               ? ValueCell(metric.budget(), metric.unit(), metric.unit_name())
               : Cell(),
           VerdictOf(metric)});
    }
    page_.AddTable({"metric", "base", "head", "change", "95% interval",
                    "margin", "budget", "verdict"},
                   rows);
    if (cell.pairing() == v1::PAIRING_UNSPECIFIED) return;
    page_.AddParagraph(
        DescribeSamples(cell) +
        (cell.has_latency() ? " " + DescribeOperators(one) : ""));
    WriteOperators(one);
    WriteProgramChanges(one);
  }

  // The entries that add or save most, in their order.
  template <typename Message>
  std::vector<const Message*> Largest(std::vector<const Message*> list) const {
    std::vector<const Message*> ranked = list;
    std::stable_sort(ranked.begin(), ranked.end(),
                     [](const Message* a, const Message* b) {
                       return std::pair(a->unit(), -std::abs(a->time_added())) <
                              std::pair(b->unit(), -std::abs(b->time_added()));
                     });
    ranked.resize(Shown(ranked.size(), kMostOperators));
    const std::set<const Message*> kept(ranked.begin(), ranked.end());
    std::erase_if(list, [&](const Message* op) { return !kept.contains(op); });
    return list;
  }

  void WriteOperators(const Listing& one) {
    std::vector<Page::Row> rows;
    for (const v1::OperatorChange* op : Largest(one.operators)) {
      const bool known = op->verdict() != v1::VERDICT_NO_DATA;
      rows.push_back({InstructionCell(op->instruction_id()),
                      op->base_instruction_id() == op->instruction_id()
                          ? Cell()
                          : InstructionCell(op->base_instruction_id()),
                      op->name(), op->module(),
                      known ? ValueCell(op->base(), op->unit()) : Cell(),
                      known ? ValueCell(op->head(), op->unit()) : Cell(),
                      known ? ChangeCell(op->change()) : Cell(),
                      IntervalOf(*op),
                      known ? AddedCell(op->time_added(), op->unit()) : Cell(),
                      known ? VerdictName(op->verdict()) : "below resolution",
                      op->source()});
    }
    page_.AddTable({"instruction", "was", "operator", "module", "base", "head",
                    one.cell->has_shared_shift() ? "own change" : "change",
                    "95% interval", "adds", "verdict", "source"},
                   rows);
    NoteRest(one.operators.size() - rows.size(), "more operator");
  }

  void WriteProgramChanges(const Listing& one) {
    if (one.changes.empty()) return;
    page_.AddParagraph(absl::StrCat("The programs differ in ",
                                    Counted(one.changes.size(), "operator"),
                                    "."));
    std::vector<Page::Row> rows;
    for (const v1::ProgramChange* op : Largest(one.changes)) {
      rows.push_back({InstructionCell(op->instruction_id()), op->name(),
                      op->module(), AddedCell(op->time_added(), op->unit()),
                      KindName(op->kind())});
    }
    page_.AddTable({"instruction", "operator", "module", "adds", "in the head"},
                   rows);
    NoteRest(one.changes.size() - rows.size(), "more operator");
  }

  const v1::CompareResponse& answer_;
  const bool all_;
  Page& page_;
  bool signatures_ = false;  // Whether it takes them to tell cells apart.
};

}  // namespace

void WriteComparison(const v1::CompareResponse& answer, bool all, Page* page) {
  Writer(answer, all, page).Write();
}

std::string KindName(v1::ProgramChange::Kind kind) {
  switch (kind) {
    case v1::ProgramChange::KIND_ADDED:
      return "added";
    case v1::ProgramChange::KIND_REMOVED:
      return "removed";
    case v1::ProgramChange::KIND_LEFT_DELEGATE:
      return "fell out of a delegate";
    case v1::ProgramChange::KIND_ENTERED_DELEGATE:
      return "went into a delegate";
    default:
      return "";
  }
}

std::string PairingName(v1::Pairing pairing) {
  switch (pairing) {
    case v1::PAIRING_WITHIN_DEVICES:
      return "within devices";
    case v1::PAIRING_ACROSS_DEVICES:
      return "across devices";
    case v1::PAIRING_UNPAIRED:
      return "unpaired";
    case v1::PAIRING_LAUNCH_PAIRS:
      return "launch pairs";
    default:
      return "";
  }
}

}  // namespace fleetprof

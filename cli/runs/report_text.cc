#include "cli/runs/report_text.h"

#include <algorithm>
#include <map>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "analysis/calls/calls.h"
#include "base/text.h"
#include "cli/runs/npu_text.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

// A run whose every block differs would otherwise scroll without end.
constexpr size_t kMostGroupsShown = 20;

bool IsLoad(const v1::Group& group) {
  return !group.blocks().empty() && group.blocks(0).phase() == v1::PHASE_LOAD;
}

bool IsInference(const v1::Group& group) {
  return !group.blocks().empty() && group.blocks(0).phase() >= v1::PHASE_FIRST;
}

std::string Heading(const v1::Run& run) {
  std::vector<std::string> parts = {
      run.format(), Counted(run.event_count(), "event"),
      Counted(run.inference_count(), "inference")};
  if (run.failure_count() > 0) {
    parts.push_back(absl::StrCat(run.failure_count(), " failed"));
  }
  std::string text =
      absl::StrCat(Printable(run.id().empty() ? run.source_name() : run.id()),
                   ": ", absl::StrJoin(parts, ", "), "\n");
  if (!run.labels().empty()) {
    absl::StrAppend(&text, Printable(FormatLabels(run.labels())), "\n");
  }
  if (!run.context().outcome().reason().empty()) {
    absl::StrAppend(
        &text, "Outcome: ", Printable(run.context().outcome().reason()), "\n");
  }
  if (RequireRecording(run).ok()) {
    absl::StrAppend(&text,
                    "`fleetprof calls` lists the calls and their values.\n");
  }
  return text;
}

std::string Title(const v1::Group& group, bool needs_signature) {
  std::string title = IsInference(group) ? "Inference"
                      : IsLoad(group)    ? "Load"
                                         : Printable(group.name());
  if (!group.method().empty()) {
    absl::StrAppend(&title, " of ", Printable(group.method()));
  }
  if (needs_signature) absl::StrAppend(&title, " [", group.signature(), "]");
  if (group.input_index() >= 0) {
    absl::StrAppend(&title, ", test case ", group.input_index());
  }
  return title;
}

std::string DescribeBlocks(const v1::Group& group) {
  std::string text;
  std::map<std::string, size_t> failures;
  for (const v1::BlockResult& block : group.blocks()) {
    if (block.outcome().result() == v1::Outcome::RESULT_FAILED) {
      ++failures[absl::StrCat("failed: ", block.outcome().reason())];
    } else if (block.outcome().check() == v1::Outcome::CHECK_FAILED) {
      ++failures["gave wrong outputs"];
    }
    if (block.phase() == v1::PHASE_FIRST && block.has_duration() &&
        group.blocks_size() > 1) {
      absl::StrAppend(&text, "  The first inference took ",
                      FormatValue(block.duration(), group.unit()), ".\n");
    }
  }
  for (const auto& [what, count] : failures) {
    absl::StrAppend(&text, "  ", count, " ", Printable(what), "\n");
  }
  return text;
}

std::string DescribeLatency(const v1::Group& group) {
  if (!group.has_latency()) {
    return IsInference(group) || IsLoad(group) || !DescribeBlocks(group).empty()
               ? "none finished\n"
               : Counted(group.events_size(), "distinct event") + "\n";
  }
  const v1::EventStatistics& latency = group.latency();
  const auto shown = [&](double value) {
    return FormatValue(value, group.unit());
  };
  if (latency.count() == 1) return shown(latency.p50()) + "\n";
  return absl::StrCat("median ", shown(latency.p50()), " over ",
                      FormatCount(latency.count()), " (min ",
                      shown(latency.min()), ", p90 ", shown(latency.p90()),
                      ", max ", shown(latency.max()), ")\n");
}

bool UsesBackend(const v1::Group& group) {
  return std::ranges::any_of(group.events(), [](const auto& event) {
    return !event.backend().empty();
  });
}

// Operators either with a share of the group's time, or without one.
std::string OperatorTable(const v1::Group& group, bool with_share, size_t top) {
  const bool named = std::ranges::any_of(group.events(), [](const auto& event) {
    return !event.module().empty();
  });
  const bool on_backend = UsesBackend(group);
  const bool typed =
      std::ranges::any_of(group.operators(), [](const auto& one) {
        return !absl::StrContains(one.name(), one.type());
      });
  std::vector<std::string> headings = {"instruction", "operator", "calls",
                                       "self p50", "self total"};
  if (with_share) headings.emplace_back("share");
  if (typed) headings.emplace_back("type");
  if (on_backend) headings.emplace_back("backend");
  if (named) headings.insert(headings.end(), {"module", "source"});
  Table table(headings);
  size_t count = 0;
  double rest = 0;
  for (const v1::OperatorTime& one : group.operators()) {
    if (one.has_share() != with_share) continue;
    if (++count > top && top > 0) {
      rest += one.share();
      continue;
    }
    const v1::EventStatistics& event =
        group.events(static_cast<int>(one.event()));
    std::vector<Cell> row = {
        one.instruction_id() < 0 ? Cell() : Cell::Integer(one.instruction_id()),
        one.name(), Cell::Integer(one.count()),
        ValueCell(one.p50(), one.unit()), ValueCell(one.total(), one.unit())};
    if (with_share) row.push_back(Cell::Percent(one.share()));
    if (typed) row.emplace_back(one.type());
    if (on_backend) row.emplace_back(event.backend());
    if (named) row.insert(row.end(), {event.module(), event.source()});
    table.AddRow(row);
  }
  if (table.empty()) return "";
  std::string text = absl::StrCat(
      with_share ? "\n"
                 : "\nTimed apart, by a delegate, a GPU or another thread:\n",
      table.ToText());
  if (top > 0 && count > top) {
    absl::StrAppend(&text, "and ", FormatCount(count - top), " more",
                    with_share ? " with " + FormatPercent(rest) : "",
                    "; --top 0 lists all\n");
  }
  return text;
}

// An NPU trace or an execution provider has a backend but no delegate calls.
std::string DescribeDelegation(const v1::Group& group) {
  if (UsesBackend(group) && group.delegated_share() == 0) return "";
  return absl::StrCat("Delegated: ", FormatPercent(group.delegated_share()),
                      ". ");
}

std::string DescribeGroup(const v1::Group& group, bool needs_signature,
                          size_t top) {
  std::string text =
      absl::StrCat("\n", Title(group, needs_signature), ": ",
                   DescribeLatency(group), DescribeBlocks(group));
  if (group.has_planned_memory_bytes() && IsInference(group)) {
    absl::StrAppend(&text, "  Planned memory: ",
                    FormatBytes(group.planned_memory_bytes()), "\n");
  }
  if (group.operators().empty()) return text;
  if (group.has_latency()) {
    absl::StrAppend(&text, "  ", DescribeDelegation(group),
                    "Unattributed: ", FormatPercent(group.unattributed_share()),
                    ".\n");
  }
  return absl::StrCat(text, OperatorTable(group, true, top),
                      OperatorTable(group, false, top));
}

std::string DescribeGroups(const v1::RunReport& report, size_t top) {
  std::vector<const v1::Group*> groups;
  std::map<std::string, int> titles;
  for (const v1::Group& group : report.groups()) {
    if (group.events().empty() && !group.has_latency() && !IsInference(group)) {
      continue;
    }
    groups.push_back(&group);
    ++titles[Title(group, false)];
  }
  std::ranges::stable_partition(
      groups, [](const v1::Group* group) { return IsInference(*group); });
  const size_t shown =
      top == 0 ? groups.size() : std::min(groups.size(), kMostGroupsShown);
  std::string text;
  for (size_t i = 0; i < shown; ++i) {
    text +=
        DescribeGroup(*groups[i], titles[Title(*groups[i], false)] > 1, top);
  }
  if (shown < groups.size()) {
    absl::StrAppend(&text, "\nand ", FormatCount(groups.size() - shown),
                    " more groups; --top 0 lists all\n");
  }
  return text;
}

std::string DescribeAllocators(const v1::RunReport& report) {
  Table table(
      {"allocator", "allocations", "total", "largest", "most in one block"});
  for (const v1::AllocatorUse& use : report.allocators()) {
    table.AddRow({use.name(), Cell::Integer(use.count()),
                  ValueCell(use.total_bytes(), v1::UNIT_BYTES),
                  ValueCell(use.largest_bytes(), v1::UNIT_BYTES),
                  ValueCell(use.most_bytes_in_a_block(), v1::UNIT_BYTES)});
  }
  return table.empty() ? "" : "\n" + table.ToText();
}

std::string DescribeCounters(const v1::RunReport& report) {
  Table table({"counter", "samples", "total", "min", "max"});
  for (const v1::CounterTotal& counter : report.counters()) {
    if (report.has_npu() && NpuSummaryCovers(counter.name())) continue;
    table.AddRow({counter.name(), Cell::Integer(counter.count()),
                  ValueCell(counter.total(), counter.unit()),
                  ValueCell(counter.min(), counter.unit()),
                  ValueCell(counter.max(), counter.unit())});
  }
  return table.empty() ? "" : "\n" + table.ToText();
}

bool IsInAGroup(const v1::MetricSummary& metric, const v1::RunReport& report) {
  return !metric.reported() && report.run().inference_count() > 0;
}

// Those that the groups do not show.
std::string DescribeMetrics(const v1::RunReport& report) {
  Table table({"metric", "method", "readings", "median", "better"});
  for (const v1::MetricSummary& metric : report.metrics()) {
    if (IsInAGroup(metric, report)) {
      continue;
    }
    table.AddRow({metric.name(), metric.method(), Cell::Integer(metric.count()),
                  ValueCell(metric.p50(), metric.unit(), metric.unit_name()),
                  metric.higher_is_better() ? "higher" : ""});
  }
  return table.empty() ? "" : "\n" + table.ToText();
}

}  // namespace

std::string DescribeReport(const v1::RunReport& report, size_t top) {
  return absl::StrCat(Heading(report.run()), DescribeGroups(report, top),
                      DescribeMetrics(report), DescribeAllocators(report),
                      report.has_npu() ? "\n" + DescribeNpu(report.npu()) : "",
                      DescribeCounters(report));
}

Table EventTable(const v1::RunReport& report) {
  Table table({"group", "method", "signature", "name", "instruction_id", "unit",
               "count", "min", "p10", "p50", "p90", "p99", "mean", "max",
               "total", "self_total", "module", "source"});
  for (const v1::Group& group : report.groups()) {
    for (const v1::EventStatistics& event : group.events()) {
      std::vector<Cell> row = {
          group.name(),
          group.method(),
          group.signature(),
          event.name(),
          event.chain() < 0 ? Cell() : Cell::Integer(event.instruction_id()),
          UnitName(event.unit()),
          Cell::Integer(event.count())};
      for (const double value :
           {event.min(), event.p10(), event.p50(), event.p90(), event.p99(),
            event.mean(), event.max(), event.total(), event.self_total()}) {
        row.push_back(ValueCell(value, event.unit()));
      }
      row.insert(row.end(), {event.module(), event.source()});
      table.AddRow(row);
    }
  }
  for (const v1::MetricSummary& metric : report.metrics()) {
    if (IsInAGroup(metric, report)) continue;
    table.AddRow({"metric", metric.method(), "", metric.name(), "",
                  UnitName(metric.unit(), metric.unit_name()),
                  Cell::Integer(metric.count()), "", "",
                  ValueCell(metric.p50(), metric.unit())});
  }
  return table;
}

}  // namespace fleetprof

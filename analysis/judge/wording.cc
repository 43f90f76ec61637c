#include "analysis/judge/wording.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/text.h"
#include "proto/values.h"
#include "schema/metrics/table.h"

namespace fleetprof {
namespace {

constexpr double kTenfold = 9;  // As a change.

std::string ValueOf(double value, const v1::MetricComparison& metric) {
  return FormatValue(value, metric.unit(), metric.unit_name());
}

std::string DescribeNeed(const v1::MetricComparison& metric,
                         v1::Pairing pairing) {
  const uint32_t count = metric.launches_needed();
  if (count == 0) return "";
  return absl::StrCat(" and needs ", metric.has_low() ? "about " : "at least ",
                      FormatNeed(count, pairing));
}

}  // namespace

std::string VerdictName(v1::Verdict verdict) {
  switch (verdict) {
    case v1::VERDICT_BROKEN:
      return "broken";
    case v1::VERDICT_REGRESSED:
      return "regressed";
    case v1::VERDICT_IMPROVED:
      return "improved";
    case v1::VERDICT_NO_WORSE:
      return "no worse";
    case v1::VERDICT_UNCHANGED:
      return "unchanged";
    case v1::VERDICT_INCONCLUSIVE:
      return "inconclusive";
    case v1::VERDICT_NO_DATA:
      return "no data";
    default:
      return "ignored";
  }
}

std::string FormatChange(double change) {
  const std::string text = absl::StrFormat("%+.1f%%", change * 100);
  return text == "-0.0%" ? "+0.0%" : text;
}

std::string FormatMargin(double margin) {
  return margin < 1 ? absl::StrFormat("%.3g%%", margin * 100)
                    : absl::StrFormat("%.0f%%", margin * 100);
}

std::string DescribeMargin(const v1::MetricComparison& metric) {
  const Metric* const known = FindMetric(metric.name());
  const double amount = metric.margin() * metric.base();
  const bool is_floor =
      known != nullptr &&
      std::abs(amount - known->least_change_ns) < known->least_change_ns / 1000;
  return is_floor ? ValueOf(known->least_change_ns, metric)
                  : FormatMargin(metric.margin());
}

std::string FormatNeed(uint32_t count, v1::Pairing pairing) {
  if (pairing == v1::PAIRING_LAUNCH_PAIRS) return Counted(count, "more pair");
  const bool by_device =
      pairing == v1::PAIRING_ACROSS_DEVICES || pairing == v1::PAIRING_UNPAIRED;
  return (by_device ? Counted(count, "more device")
                    : Counted(count, "more launch", "more launches")) +
         " a side";
}

std::string DescribeChange(const v1::MetricComparison& metric,
                           v1::Pairing pairing) {
  const std::string size = FormatChange(metric.change()).substr(1);
  std::string text = "measures " + FormatChange(metric.change());
  const bool rose = metric.change() > 0;
  const bool timed =
      metric.unit() == v1::UNIT_NANOSECONDS || metric.unit() == v1::UNIT_CYCLES;
  const bool moved = metric.verdict() == v1::VERDICT_REGRESSED ||
                     metric.verdict() == v1::VERDICT_IMPROVED;
  if (!metric.has_change() ||
      (moved && (metric.base() <= 0 || metric.head() <= 0))) {
    return absl::StrCat("went from ", ValueOf(metric.base(), metric), " to ",
                        ValueOf(metric.head(), metric), " in ", metric.name(),
                        DescribeNeed(metric, pairing));
  }
  if (moved) {
    if (!timed) {
      text = absl::StrCat("is ", size, rose ? " higher" : " lower");
    } else if (metric.change() >= kTenfold) {
      text = absl::StrFormat("takes %.0f times as long", metric.change() + 1);
    } else {
      text = rose ? "is " + size + " slower" : "takes " + size + " less time";
    }
  }
  absl::StrAppend(&text, " in ", metric.name());
  if (metric.has_low() && metric.low() != metric.high()) {
    absl::StrAppend(&text, " (95% interval ", FormatChange(metric.low()),
                    " to ", FormatChange(metric.high()), ")");
  }
  if (!metric.accepted().empty()) {
    absl::StrAppend(&text, ", with up to ", FormatMargin(metric.margin()),
                    " accepted for \"", metric.accepted(), "\"");
  } else if (!moved) {
    absl::StrAppend(&text, " against a margin of ", DescribeMargin(metric));
  }
  return text + DescribeNeed(metric, pairing);
}

std::string DescribeBudget(const v1::MetricComparison& metric, double level,
                           v1::Pairing pairing) {
  return absl::StrCat(
      "measures ", ValueOf(level, metric), " in ", metric.name(),
      metric.verdict() == v1::VERDICT_REGRESSED ? ", past" : " against",
      " its budget of ", ValueOf(metric.budget(), metric),
      DescribeNeed(metric, pairing));
}

std::string DescribeFailures(const v1::CellComparison& cell) {
  const v1::CellSide& base = cell.base();
  const v1::CellSide& head = cell.head();
  const bool wrong = head.wrong_count() > 0 && base.wrong_count() == 0;
  const uint32_t crashed = head.failed_count() - head.wrong_count();
  if (base.wrong_count() > 0 &&
      crashed > base.failed_count() - base.wrong_count()) {
    return absl::StrCat("crashed in ", crashed, " of ",
                        Counted(head.attempt_count(), "launch", "launches"),
                        ", against ", base.failed_count() - base.wrong_count(),
                        " of ", base.attempt_count());
  }
  std::string text =
      absl::StrCat(wrong ? "gave wrong outputs in " : "failed in ",
                   wrong ? head.wrong_count() : head.failed_count(), " of ",
                   Counted(head.attempt_count(), "launch", "launches"));
  if (base.attempt_count() == 0) return text + ", and the base never ran it";
  return absl::StrCat(text, ", against ", wrong ? 0 : base.failed_count(),
                      " of ", base.attempt_count());
}

std::string DescribeAbsence(const v1::CellComparison& cell) {
  if (!cell.required_by().empty()) {
    return "has no result, but the policy requires " + cell.required_by();
  }
  if (cell.head().launch_count() == 0) {
    return cell.head().attempt_count() == 0 ? "has no result in the head"
                                            : "only failed, on both sides";
  }
  const auto& metrics = cell.metrics();
  if (cell.new_case() && std::ranges::any_of(metrics, [](const auto& metric) {
        return metric.has_head();
      })) {
    return "is new in the head";
  }
  for (const v1::MetricComparison& metric : metrics) {
    if (metric.blocks()) return "has no " + metric.name() + " in the head";
  }
  for (const v1::MetricComparison& metric : metrics) {
    if (metric.role() != v1::MetricComparison::ROLE_PRIMARY) continue;
    return metric.has_head()
               ? "has no " + metric.name() + " in the base"
               : "has no " + metric.name() + ": its clock never advanced";
  }
  return "has no metric that both sides measured";
}

}  // namespace fleetprof

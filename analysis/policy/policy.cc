#include "analysis/policy/policy.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "analysis/commits/graph.h"
#include "base/status.h"
#include "schema/metrics/table.h"

namespace fleetprof {
namespace {

// The value of the last entry that picks the subject and sets the field.
template <typename Read>
auto LastSet(const std::vector<Policy::Entry>& entries, const Subject& subject,
             Read read) {
  decltype(read(entries.front())) value;
  for (auto entry = entries.rbegin(); entry != entries.rend() && !value;
       ++entry) {
    const auto own = read(*entry);
    if (own && Picks(entry->where, subject)) value = own;
  }
  return value;
}

}  // namespace

Rule Policy::RuleFor(const Subject& subject, absl::string_view name,
                     bool promoted, Better better) const {
  const auto setting = [&]<typename T>(std::optional<T> Setting::* field) {
    return LastSet(entries, subject, [&](const Entry& entry) {
      const auto found = entry.metrics.find(name);
      return found == entry.metrics.end() ? std::nullopt : found->second.*field;
    });
  };
  promoted = promoted && setting(&Setting::primary).value_or(true);
  const Metric* const known = FindMetric(name);
  const Metric metric = known == nullptr ? Metric() : *known;
  const std::optional<double> own_margin = setting(&Setting::margin);
  better = setting(&Setting::better).value_or(better);
  // One that is only shown is judged if the policy sets terms for it.
  if (better == Better::kUnknown && known != nullptr &&
      (own_margin || setting(&Setting::budget) ||
       setting(&Setting::primary).value_or(false) ||
       !setting(&Setting::ignored).value_or(true))) {
    better = Better::kLower;
  }
  Rule rule = {
      .ignored = better == Better::kUnknown ||
                 setting(&Setting::ignored).value_or(false),
      .primary =
          setting(&Setting::primary).value_or(metric.primary || promoted),
      .exact = metric.exact,
      .better = better,
      .margin = own_margin.value_or(promoted ? kPrimaryMargin : metric.margin),
      .least_change_ns = promoted ? 0 : metric.least_change_ns,
      .budget = setting(&Setting::budget)};
  if (metric.follows_latency) {
    const Rule latency = RuleFor(subject, kLatency);
    if (!own_margin) {
      rule.margin =
          promoted ? latency.margin : std::max(rule.margin, latency.margin);
    }
    rule.accepted = latency.accepted;
    rule.reason = latency.reason;
  }
  if (margin) {
    rule.margin = rule.primary ? *margin : std::max(rule.margin, *margin);
  }
  for (const Acceptance& acceptance : acceptances) {
    if (acceptance.metric != name || !Picks(acceptance.where, subject))
      continue;
    rule.accepted = acceptance.up_to;
    rule.reason = acceptance.reason;
  }
  return rule;
}

bool Policy::IsDeterministic(const Subject& subject) const {
  return deterministic || LastSet(entries, subject, [](const Entry& entry) {
                            return entry.deterministic;
                          }).value_or(false);
}

bool Policy::IsOptional(const Subject& subject) const {
  return !LastSet(entries, subject, [](const Entry& entry) {
            return entry.required;
          }).value_or(true);
}

bool Policy::IsRequired(const Subject& subject) const {
  return LastSet(entries, subject,
                 [](const Entry& entry) { return entry.required; })
      .value_or(false);
}

double Policy::usual_margin() const {
  return RuleFor({CaseKey(), "", ""}, kLatency).margin;
}

bool Picks(const Selector& where, const Subject& subject) {
  return std::ranges::all_of(where.matchers, [&](const Matcher& matcher) {
    if (matcher.label == "branch") return matcher.Matches(subject.branch);
    if (matcher.label != "build") {
      const std::string* value = subject.key.Find(matcher.label);
      return value != nullptr && matcher.Matches(*value);
    }
    return matcher.pattern == nullptr
               ? NamesBuild(matcher.value, subject.build) != matcher.negated
               : matcher.Matches(subject.build);
  });
}

bool MayBeginAHash(absl::string_view text) {
  return text.size() >= kShortestPrefix &&
         std::ranges::all_of(text, absl::ascii_isxdigit);
}

bool IsCommitHash(absl::string_view name) {
  return MayBeginAHash(name) &&
         (name.size() >= 40 || !std::ranges::all_of(name, absl::ascii_isdigit));
}

bool NamesBuild(absl::string_view text, absl::string_view name) {
  return text == name || (IsCommitHash(name) && MayBeginAHash(text) &&
                          absl::StartsWithIgnoreCase(name, text));
}

absl::Status ValidateMargin(double margin) {
  if (margin >= 0 && margin < 1) return absl::OkStatus();
  return Invalid("the margin must be at least 0% and below 100%, but is ",
                 margin * 100, "%");
}

}  // namespace fleetprof

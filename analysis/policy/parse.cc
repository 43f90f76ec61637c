#include "analysis/policy/parse.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/charconv.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/spelling.h"
#include "base/status.h"
#include "base/text.h"
#include "base/toml/parse.h"
#include "schema/metrics/reported.h"
#include "schema/metrics/table.h"

namespace fleetprof {
namespace {

constexpr size_t kQuotedCharacters = 80;

std::string Quoted(absl::string_view text) {
  return absl::StrCat("\"", Shorten(text, kQuotedCharacters), "\"");
}

std::string DigitsOf(absl::string_view text) {
  std::string digits(text);
  std::erase_if(digits, std::not_fn(absl::ascii_isdigit));
  return digits;
}

// Any name can be a metric of the user's own, but a slip would go unnoticed.
absl::Status CheckMetricName(absl::string_view name) {
  if (FindMetric(name) != nullptr) return absl::OkStatus();
  const std::string lower =
      absl::AsciiStrToLower(name.substr(0, kQuotedCharacters));
  for (const Metric& known : Metrics()) {
    if (DigitsOf(lower) == DigitsOf(known.name) &&
        EditDistance(lower, known.name) <=
            std::min<size_t>((known.name.size() + 1) / 4, 2)) {
      return Invalid("no metric is called ", Quoted(name), "; did you mean ",
                     known.name, "?");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> TextOf(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  return Invalid("expected text in quotes");
}

absl::StatusOr<bool> FlagOf(const toml::node& node) {
  if (const auto* flag = node.as_boolean()) return flag->get();
  return Invalid("expected true or false, without quotes");
}

// A bare number could be a fraction or a percentage, so the sign is needed.
absl::StatusOr<double> FractionOf(const toml::node& node) {
  const std::string text = TextOf(node).value_or("");
  absl::string_view number = absl::StripAsciiWhitespace(text);
  double percent = 0;
  if (absl::ConsumeSuffix(&number, "%") &&
      absl::SimpleAtod(absl::StrReplaceAll(number, {{",", "."}}), &percent) &&
      percent >= 0 && std::isfinite(percent)) {
    return percent / 100;
  }
  return Invalid("expected a percentage in quotes, such as \"3%\"");
}

absl::StatusOr<double> MarginOf(const toml::node& node) {
  ASSIGN_OR_RETURN(const double margin, FractionOf(node));
  RETURN_IF_ERROR(ValidateMargin(margin));
  return margin;
}

absl::StatusOr<Better> DirectionOf(const toml::node& node) {
  const std::string text = absl::AsciiStrToLower(TextOf(node).value_or(""));
  if (text == "lower") return Better::kLower;
  if (text == "higher") return Better::kHigher;
  return Invalid("expected \"lower\" or \"higher\"");
}

// "12.5 ms", "200000 cycles", "1.5GB" or a plain number.
absl::StatusOr<Budget> AmountOf(const toml::node& node) {
  if (node.is_number()) return Budget{.value = node.value_or(0.0)};
  ASSIGN_OR_RETURN(const std::string given, TextOf(node));
  const absl::string_view text = absl::StripAsciiWhitespace(given);
  double value = 0;
  const auto [end, error] = absl::from_chars(text.begin(), text.end(), value);
  // "1,5" and "1,500" could each be either.
  if (error != std::errc() || (end != text.end() && *end == ',')) {
    return Invalid("expected an amount such as \"12.5ms\" or \"1.5GB\", not ",
                   Quoted(given));
  }
  if (end == text.end()) return Budget{.value = value};
  SpelledUnit unit = SpelledUnit::Parse(text.substr(end - text.begin()));
  return Budget{value * unit.factor, unit.unit, std::move(unit.name)};
}

absl::StatusOr<Budget> BudgetOf(const toml::node& node,
                                absl::string_view name) {
  ASSIGN_OR_RETURN(Budget budget, AmountOf(node));
  const Metric* const metric = FindMetric(name);
  if (!std::isfinite(budget.value) ||
      (metric != nullptr && budget.value <= 0)) {
    return Invalid("it must be a number above 0");
  }
  if (metric == nullptr) return budget;
  budget.unit_name.clear();
  if (budget.unit == v1::UNIT_UNSPECIFIED &&
      (metric->unit == v1::UNIT_CYCLES ||
       metric->unit == v1::UNIT_PER_SECOND)) {
    budget.unit = metric->unit;
  }
  if (metric->Takes(budget.unit)) return budget;
  return Invalid(name, " takes ", metric->ExampleUnit());
}

absl::StatusOr<Selector> SelectorOf(const toml::node& node) {
  ASSIGN_OR_RETURN(const std::string text, TextOf(node));
  ASSIGN_OR_RETURN(Selector selector, Selector::Parse(text));
  for (const Matcher& matcher : selector.matchers) {
    if (CaseKey().Find(matcher.label) != nullptr || matcher.label == "build" ||
        matcher.label == "branch") {
      continue;
    }
    return Invalid("a case has no label ", Quoted(matcher.label),
                   "; it has model, method, backend, device_type, build and "
                   "branch");
  }
  return selector;
}

absl::StatusOr<std::set<std::string>> BranchesOf(const toml::node& node) {
  constexpr size_t kMostBranches = 100;
  constexpr size_t kLongestName = 512;
  if (!node.is_array() || node.as_array()->size() > kMostBranches) {
    return Invalid("expected a list of at most ", kMostBranches,
                   " branches, such as [\"main\"]");
  }
  std::set<std::string> branches;
  for (const toml::node& name : *node.as_array()) {
    ASSIGN_OR_RETURN(std::string text, TextOf(name));
    if (text.size() > kLongestName)
      return Invalid("no branch has so long a name");
    branches.insert(std::move(text));
  }
  return branches;
}

class PolicyParser {
 public:
  explicit PolicyParser(const std::string& source) : policy_{source} {}

  absl::StatusOr<Policy> Parse(const toml::table& file) && {
    Policy::Entry everywhere;
    RETURN_IF_ERROR(Read(
        file, {{"metrics",
                [&](auto& node) { return ReadMetrics(node, &everywhere); }},
               {"watch", Into(&policy_.watched_branches, BranchesOf)},
               {"case", Each(&PolicyParser::ReadCase)},
               {"accept", Each(&PolicyParser::ReadAcceptance)}}));
    policy_.entries.insert(policy_.entries.begin(), std::move(everywhere));
    return std::move(policy_);
  }

 private:
  using Reader = std::function<absl::Status(const toml::node&)>;
  using Readers = std::map<std::string, Reader>;

  std::string Origin(const toml::node& node) const {
    return absl::StrCat(policy_.source, ": line ", node.source().begin.line);
  }

  // Says where a failure is, unless a part of `node` has said so.
  absl::Status At(const toml::node& node, absl::string_view key,
                  const absl::Status& status) const {
    if (absl::StartsWith(status.message(), policy_.source + ": line ")) {
      return status;
    }
    return About(absl::StrCat(Origin(node), ": ", key), status);
  }

  template <typename T, typename Parse>
  static Reader Into(T* target, Parse parse) {
    return [target, parse](const toml::node& node) -> absl::Status {
      ASSIGN_OR_RETURN(*target, parse(node));
      return absl::OkStatus();
    };
  }

  absl::Status Read(const toml::node& node, const Readers& readers,
                    const std::vector<const char*>& needed = {}) const {
    const toml::table* table = node.as_table();
    if (table == nullptr) {
      return Invalid("expected a table, such as { margin = \"2%\" }");
    }
    for (const auto& [key, value] : *table) {
      const std::string name(key.str());
      const auto reader = readers.find(name);
      if (reader == readers.end()) {
        return Invalid(Origin(value), ": unknown key ", Quoted(name),
                       "; expected ",
                       absl::StrJoin(readers, ", ",
                                     [](std::string* out, const auto& known) {
                                       *out += known.first;
                                     }));
      }
      RETURN_IF_ERROR(At(value, name, reader->second(value)));
    }
    for (const char* key : needed) {
      if (table->contains(key)) continue;
      return Invalid(Origin(node), ": this entry needs `", key, "`");
    }
    return absl::OkStatus();
  }

  Reader Each(absl::Status (PolicyParser::*read)(const toml::node&)) {
    return [this, read](const toml::node& node) -> absl::Status {
      if (!node.is_array_of_tables()) {
        return Invalid("write each entry under a heading in double brackets");
      }
      for (const toml::node& entry : *node.as_array()) {
        if (++entries_ > kMaxPolicyEntries) {
          return Invalid(Origin(entry), ": a policy has at most ",
                         FormatCount(kMaxPolicyEntries), " entries");
        }
        RETURN_IF_ERROR((this->*read)(entry));
      }
      return absl::OkStatus();
    };
  }

  absl::Status ReadMetrics(const toml::node& node, Policy::Entry* entry) const {
    if (!node.is_table()) return Invalid("expected a table of metrics");
    for (const auto& [key, value] : *node.as_table()) {
      const std::string name(key.str());
      RETURN_IF_ERROR(About(Origin(value), CheckMetricName(name)));
      Policy::Setting& setting = entry->metrics[name];
      const auto budget = [&](const toml::node& amount) {
        absl::StatusOr<Budget> read = BudgetOf(amount, name);
        if (read.ok()) read->origin = Origin(amount);
        return read;
      };
      RETURN_IF_ERROR(
          At(value, Shorten(name, kQuotedCharacters),
             Read(value, {{"margin", Into(&setting.margin, MarginOf)},
                          {"ignore", Into(&setting.ignored, FlagOf)},
                          {"primary", Into(&setting.primary, FlagOf)},
                          {"better", Into(&setting.better, DirectionOf)},
                          {"budget", Into(&setting.budget, budget)}})));
    }
    return absl::OkStatus();
  }

  absl::Status ReadCase(const toml::node& node) {
    Policy::Entry& entry = policy_.entries.emplace_back();
    return Read(
        node,
        {{"where", Into(&entry.where, SelectorOf)},
         {"required", Into(&entry.required, FlagOf)},
         {"deterministic", Into(&entry.deterministic, FlagOf)},
         {"metrics", [&](auto& table) { return ReadMetrics(table, &entry); }}},
        {"where"});
  }

  absl::Status ReadAcceptance(const toml::node& node) {
    Policy::Acceptance& accepted = policy_.acceptances.emplace_back();
    const auto metric =
        [](const toml::node& name) -> absl::StatusOr<std::string> {
      ASSIGN_OR_RETURN(std::string text, TextOf(name));
      RETURN_IF_ERROR(CheckMetricName(text));
      return text;
    };
    return Read(node,
                {{"where", Into(&accepted.where, SelectorOf)},
                 {"metric", Into(&accepted.metric, metric)},
                 {"up_to", Into(&accepted.up_to, FractionOf)},
                 {"reason", Into(&accepted.reason, TextOf)}},
                {"where", "metric", "up_to", "reason"});
  }

  Policy policy_;
  size_t entries_ = 0;
};

}  // namespace

absl::StatusOr<Policy> ParsePolicy(const v1::Policy& file) {
  const std::string source =
      file.source().empty() ? "the request's" : file.source();
  ASSIGN_OR_RETURN(const toml::table table, ParseToml(file.text(), source));
  return PolicyParser(source).Parse(table);
}

}  // namespace fleetprof

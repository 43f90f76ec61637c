#include "analysis/selector.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

constexpr size_t kMaxSelectorBytes = 16 * kKiB;
constexpr int64_t kMaxPatternMemory = kMiB;
constexpr char kMethod[] = "method";

class SelectorParser {
 public:
  explicit SelectorParser(absl::string_view text) : text_(text), rest_(text) {}

  absl::StatusOr<Selector> Parse() {
    Selector selector;
    braced_ = Take("{");
    while (!AtEnd()) {
      if (selector.matchers.size() == kMaxLabels) {
        return Error(absl::StrCat("at most ", kMaxLabels, " matchers"));
      }
      ASSIGN_OR_RETURN(selector.matchers.emplace_back(), ParseMatcher());
      if (!Take(",") && !AtEnd()) return Error("a comma");
    }
    if (braced_ && !Take("}")) return Error("a closing brace");
    SkipSpace();
    if (!rest_.empty()) return Error("the end");
    return selector;
  }

 private:
  void SkipSpace() { rest_ = absl::StripLeadingAsciiWhitespace(rest_); }

  bool Take(absl::string_view token) {
    SkipSpace();
    return absl::ConsumePrefix(&rest_, token);
  }

  bool AtEnd() {
    SkipSpace();
    return rest_.empty() || (braced_ && rest_[0] == '}');
  }

  absl::Status Error(absl::string_view expected) const {
    const size_t at = text_.size() - rest_.size();
    return Invalid("bad selector at column ", at + 1, ": expected ", expected,
                   "\n  ", ToValidUtf8(text_), "\n  ", std::string(at, ' '),
                   "^");
  }

  absl::StatusOr<Matcher> ParseMatcher() {
    Matcher matcher;
    for (; !rest_.empty() && (absl::ascii_isalnum(rest_[0]) || rest_[0] == '_');
         rest_.remove_prefix(1)) {
      matcher.label += rest_[0];
    }
    if (matcher.label.empty()) return Error("a label name");
    bool is_pattern = false;
    if (Take("=~")) {
      is_pattern = true;
    } else if (Take("!~")) {
      is_pattern = matcher.negated = true;
    } else if (Take("!=")) {
      matcher.negated = true;
    } else if (!Take("=")) {
      return Error("=, !=, =~ or !~");
    }
    SkipSpace();
    const absl::string_view value_start = rest_;
    ASSIGN_OR_RETURN(matcher.value, ParseValue(is_pattern));
    if (!is_pattern) return matcher;

    RE2::Options options(RE2::Quiet);
    options.set_max_mem(kMaxPatternMemory);
    options.set_dot_nl(true);
    matcher.pattern = std::make_shared<const RE2>(matcher.value, options);
    if (matcher.pattern->ok()) return matcher;
    rest_ = value_start;
    return Error("a regular expression (" + matcher.pattern->error() + ")");
  }

  absl::StatusOr<std::string> ParseValue(bool is_pattern) {
    for (const char* quote : {"\"", "'", "`"}) {
      if (Take(quote)) return ParseQuoted(*quote);
    }
    const absl::string_view value =
        rest_.substr(0, rest_.find_first_of(braced_ ? ",}" : ","));
    // Catches `a==b` and `a=b c=d`, which would quietly match nothing.
    const size_t stray = value.find_first_of(is_pattern ? "\"" : "=\"}");
    rest_.remove_prefix(std::min(stray, value.size()));
    if (stray != absl::string_view::npos) {
      return Error("a comma between matchers, or quotes around the value");
    }
    return std::string(absl::StripTrailingAsciiWhitespace(value));
  }

  absl::StatusOr<std::string> ParseQuoted(char quote) {
    std::string value;
    while (!rest_.empty() && rest_[0] != quote) {
      // Any other backslash is kept, so that "\d" and "\\d" both work.
      if (quote != '`' && rest_.size() > 1 && rest_[0] == '\\' &&
          (rest_[1] == quote || rest_[1] == '\\')) {
        rest_.remove_prefix(1);
      }
      value += rest_[0];
      rest_.remove_prefix(1);
    }
    if (rest_.empty()) return Error("a closing quote");
    rest_.remove_prefix(1);
    return value;
  }

  const absl::string_view text_;
  absl::string_view rest_;
  bool braced_ = false;
};

}  // namespace

bool Matcher::Matches(absl::string_view text) const {
  const bool found = pattern == nullptr
                         ? text == value
                         : RE2::FullMatch({text.data(), text.size()}, *pattern);
  return found != negated;
}

std::string Matcher::ToString() const {
  const char* equality = negated ? "!=" : "=";
  const char* likeness = negated ? "!~" : "=~";
  return absl::StrCat(
      label, pattern == nullptr ? equality : likeness, "\"",
      absl::StrReplaceAll(value, {{"\\", "\\\\"}, {"\"", "\\\""}}), "\"");
}

absl::StatusOr<Selector> Selector::Parse(absl::string_view text) {
  if (text.size() > kMaxSelectorBytes) {
    return Invalid("the selector is longer than the limit of ",
                   FormatBytes(kMaxSelectorBytes));
  }
  return SelectorParser(text).Parse();
}

bool Selector::Matches(const v1::Run& run) const {
  bool asks_for_method = false;
  for (const Matcher& matcher : matchers) {
    if (matcher.label == kMethod) {
      asks_for_method = true;
    } else if (!matcher.Matches(Label(run.labels(), matcher.label))) {
      return false;
    }
  }
  if (!asks_for_method) return true;
  const std::vector<std::string> methods = MethodsOf(run);
  if (methods.empty()) return MatchesMethod("");
  return std::any_of(
      methods.begin(), methods.end(),
      [this](const std::string& method) { return MatchesMethod(method); });
}

bool Selector::MatchesMethod(absl::string_view method) const {
  return Allows(kMethod, method);
}

bool Selector::Allows(absl::string_view label, absl::string_view value) const {
  return std::ranges::all_of(matchers, [&](const Matcher& matcher) {
    return matcher.label != label || matcher.Matches(value);
  });
}

const std::string* Selector::Required(absl::string_view label) const {
  for (const Matcher& matcher : matchers) {
    if (matcher.label == label && !matcher.negated &&
        matcher.pattern == nullptr) {
      return &matcher.value;
    }
  }
  return nullptr;
}

Selector Selector::And(const Selector& other) const {
  Selector both = *this;
  both.matchers.insert(both.matchers.end(), other.matchers.begin(),
                       other.matchers.end());
  return both;
}

Selector Selector::AndEquals(std::string label, std::string value) const {
  return And({{{.label = std::move(label), .value = std::move(value)}}});
}

Selector Selector::Without(absl::string_view label) const {
  Selector rest = *this;
  std::erase_if(rest.matchers, [label](const Matcher& matcher) {
    return matcher.label == label;
  });
  return rest;
}

std::string Selector::ToString() const {
  return absl::StrJoin(matchers, ",",
                       [](std::string* out, const Matcher& matcher) {
                         *out += matcher.ToString();
                       });
}

std::vector<std::string> MethodsOf(const v1::Run& run) {
  std::vector<std::string> methods = {Label(run.labels(), kMethod)};
  const auto add = [&methods](const auto& items) {
    for (const auto& item : items) {
      if (item.method() != methods.back()) methods.push_back(item.method());
    }
  };
  add(run.context().blocks());
  add(run.latencies());
  for (const v1::MetricSummary& metric : run.metrics()) {
    if (metric.reported()) methods.push_back(metric.method());
  }
  std::sort(methods.begin(), methods.end());
  methods.erase(std::unique(methods.begin(), methods.end()), methods.end());
  std::erase(methods, "");
  return methods;
}

}  // namespace fleetprof

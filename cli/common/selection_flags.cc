#include "cli/common/selection_flags.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "analysis/selector.h"
#include "base/quantities.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

absl::Status CheckDeletingSelector(const std::string& text) {
  ASSIGN_OR_RETURN(const Selector selector, Selector::Parse(text));
  if (selector.matchers.empty()) return Invalid("it is empty");
  const bool quotes_nothing = absl::StrContains(text, "\"\"") ||
                              absl::StrContains(text, "''") ||
                              absl::StrContains(text, "``");
  for (const Matcher& matcher : selector.matchers) {
    if (!matcher.value.empty() || quotes_nothing) continue;
    return Invalid(matcher.label, " has no value; if that is meant, write ",
                   matcher.ToString());
  }
  return absl::OkStatus();
}

absl::Status CheckDeletingTime(absl::string_view text) {
  const absl::Time now = absl::Now();
  ASSIGN_OR_RETURN(const absl::Time time, ParseTime(text, now));
  if (time > now) {
    return Invalid("\"", text, "\" is ", fleetprof::FormatTime(time),
                   ", which is still to come");
  }
  return RefuseBareMinutes(text);
}

}  // namespace

void SelectionFlags::AddTo(Command& command) {
  flags = {command
               .Add("--where", &where,
                    "Label matchers, such as "
                    "'model=mv2,device_type=~\"pixel.*\"'; repeatable")
               .Shown("SELECTOR"),
           command
               .Add("--since", &since,
                    "Only runs received since then: 7d, 90m or 2026-03-01")
               .Shown("TIME"),
           command.Add("--until", &until, "Only runs received before then")
               .Shown("TIME")};
}

bool SelectionFlags::narrows() const {
  return !since.empty() || !until.empty() ||
         !std::ranges::all_of(where, &std::string::empty);
}

absl::StatusOr<v1::RunSelection> SelectionFlags::Parse() const {
  Selector all;
  for (const std::string& text : where) {
    ASSIGN_OR_RETURN(const Selector one,
                     About("--where", Selector::Parse(text)));
    all = all.And(one);
  }
  v1::RunSelection selection;
  selection.set_selector(where.size() == 1 ? where[0] : all.ToString());
  const absl::Time now = absl::Now();
  if (!since.empty()) {
    ASSIGN_OR_RETURN(const auto time, About("--since", ParseTime(since, now)));
    *selection.mutable_since() = ToTimestamp(time);
  }
  if (!until.empty()) {
    ASSIGN_OR_RETURN(const auto time, About("--until", ParseTime(until, now)));
    *selection.mutable_until() = ToTimestamp(time);
  }
  return selection;
}

absl::StatusOr<v1::RunSelection> SelectionFlags::ParseForDeleting() const {
  for (const std::string& text : where) {
    RETURN_IF_ERROR(About("--where", CheckDeletingSelector(text)));
  }
  if (flags[1].given())
    RETURN_IF_ERROR(About("--since", CheckDeletingTime(since)));
  if (flags[2].given())
    RETURN_IF_ERROR(About("--until", CheckDeletingTime(until)));
  return Parse();
}

absl::Status RefuseBareMinutes(absl::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  if (text.substr(std::min(text.size(),
                           text.find_first_not_of("0123456789. "))) == "m") {
    return Invalid("\"", text,
                   "\" could be minutes or months; write it like 6min or 180d");
  }
  return absl::OkStatus();
}

}  // namespace fleetprof

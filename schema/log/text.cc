#include "schema/log/text.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/charconv.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/status.h"

namespace fleetprof {
namespace {

constexpr char kEscape = '\x1b';
constexpr size_t kLongestLogcatPrefix = 80;

// Where the sequence ends whose escape is before `at`. It stays in its line.
size_t SequenceEnd(absl::string_view text, size_t at) {
  const auto in_line = [&] {
    return at < text.size() && text[at] != '\n' && text[at] != '\r' &&
           text[at] != kEndOfRun;
  };
  if (in_line() && text[at] == '[') {
    do ++at;
    while (in_line() && (text[at] < '@' || text[at] > '~'));
  } else {
    while (in_line() && text[at] >= ' ' && text[at] < '0') ++at;
  }
  return in_line() ? at + 1 : at;
}

bool IsPriority(absl::string_view word) {
  return word.size() == 1 && absl::StrContains("VDIWEF", word[0]);
}

}  // namespace

void RemoveControls(std::string* lines) {
  const absl::string_view text = *lines;
  size_t kept = 0;
  for (size_t at = 0; at < text.size();) {
    const size_t escape = std::min(text.find(kEscape, at), text.size());
    if (kept != at) std::memmove(&(*lines)[kept], &text[at], escape - at);
    kept += escape - at;
    at = SequenceEnd(text, escape + 1);
  }
  lines->resize(kept);
  if (absl::StrContains(*lines, '\0')) std::erase(*lines, '\0');
}

bool SkipPast(absl::string_view label, absl::string_view* text) {
  const size_t at = text->find(label);
  if (at == absl::string_view::npos) return false;
  text->remove_prefix(at + label.size());
  return true;
}

std::optional<double> TakeFigure(absl::string_view* text) {
  absl::string_view rest = absl::StripLeadingAsciiWhitespace(*text);
  double figure = 0;
  const auto [end, error] =
      absl::from_chars(rest.data(), rest.data() + rest.size(), figure);
  if (error != std::errc() || !std::isfinite(figure)) return std::nullopt;
  rest.remove_prefix(end - rest.data());
  if (rest.size() > 1 && (rest[0] == ',' || rest[0] == '.') &&
      absl::ascii_isdigit(rest[1])) {
    return std::nullopt;
  }
  *text = rest;
  return figure;
}

std::optional<double> FigureAfter(absl::string_view label,
                                  absl::string_view line) {
  return SkipPast(label, &line) ? TakeFigure(&line) : std::nullopt;
}

absl::StatusOr<double> RequireFigure(absl::string_view label,
                                     absl::string_view line) {
  const std::optional<double> figure = FigureAfter(label, line);
  if (figure && *figure >= 0) return *figure;
  return Invalid("the line is cut short or malformed: it lacks \"", label,
                 "\" with a number such as 1234.5");
}

// "MM-DD hh:mm:ss.mmm PID TID I Tag: " or "I/Tag( PID): ".
uint32_t LogcatProcess(absl::string_view line) {
  line = line.substr(0, kLongestLogcatPrefix);
  uint32_t process = 0;
  uint32_t thread = 0;
  std::array<absl::string_view, 2> before;
  for (const absl::string_view word :
       absl::StrSplit(line, ' ', absl::SkipEmpty())) {
    if (IsPriority(word) && absl::SimpleAtoi(before[0], &process) &&
        absl::SimpleAtoi(before[1], &thread)) {
      return process;
    }
    if (word.size() > 2 && word[1] == '/' && IsPriority(word.substr(0, 1))) {
      line.remove_prefix(word.data() - line.data());
      return SkipPast("(", &line) &&
                     absl::SimpleAtoi(line.substr(0, line.find("):")), &process)
                 ? process
                 : 0;
    }
    before = {before[1], word};
  }
  return 0;
}

}  // namespace fleetprof

#include "schema/calls/splitter.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "schema/byte_order_mark.h"
#include "schema/calls/problems.h"

namespace fleetprof::calls {
namespace {

constexpr size_t kReadBytes = 64 * kKiB;
constexpr absl::string_view kMarker = "---";

bool IsBreak(char character) { return character == '\n' || character == '\r'; }

uint64_t CountLines(absl::string_view text) {
  uint64_t lines = 0;
  for (size_t at = text.find('\n'); at != absl::string_view::npos;
       at = text.find('\n', at + 1)) {
    ++lines;
  }
  return lines;
}

// "%YAML 1.1" stands before the "---" of the document that it is about.
absl::string_view WithoutVersionLine(absl::string_view text) {
  const size_t line =
      absl::StripTrailingAsciiWhitespace(text).find_last_of("\r\n") + 1;
  return absl::StartsWith(text.substr(line), "%YAML") ? text.substr(0, line)
                                                      : text;
}

// Where a last line begins that is part of a "---"; npos if it is not. A lone
// dash below a list could also be the start of one more item.
size_t FindCutMarker(absl::string_view text) {
  const size_t line = text.rfind('\n') + 1;
  if (line == 0) return absl::string_view::npos;
  if (text.substr(line) == "--") return line;
  if (text.substr(line) != "-") return absl::string_view::npos;
  absl::string_view before =
      absl::StripTrailingAsciiWhitespace(text.substr(0, line));
  if (absl::EndsWith(before, ":")) return absl::string_view::npos;
  while (!before.empty()) {
    const absl::string_view last = before.substr(before.rfind('\n') + 1);
    if (last.front() == '-') break;
    if (last.front() != ' ') return line;
    before.remove_suffix(last.size());
    before = absl::StripTrailingAsciiWhitespace(before);
  }
  return absl::string_view::npos;
}

}  // namespace

size_t DocumentSplitter::FindMarker() {
  const absl::string_view text = buffer_;
  size_t at = std::max(searched_, begin_ + 1);
  for (; (at = text.find(kMarker, at)) != absl::string_view::npos; ++at) {
    if (!IsBreak(text[at - 1])) continue;
    const size_t after = at + kMarker.size();
    if (after == text.size() ? exhausted_ : absl::ascii_isspace(text[after])) {
      return at;
    }
  }
  searched_ = text.size() - std::min(text.size(), kMarker.size());
  if (!exhausted_) return absl::string_view::npos;
  at = FindCutMarker(text.substr(begin_));
  return at == absl::string_view::npos ? at : begin_ + at;
}

absl::Status DocumentSplitter::Fill() {
  buffer_.erase(0, begin_);
  searched_ -= std::min(searched_, begin_);
  begin_ = 0;
  const size_t size = buffer_.size();
  if (size > kMaxFrameBytes) {
    return Invalid("the frame at line ", line_, " is larger than the limit of ",
                   FormatBytes(kMaxFrameBytes));
  }
  buffer_.resize(size + kReadBytes);
  const absl::StatusOr<size_t> got = source_.Read(&buffer_[size], kReadBytes);
  damaged_ = absl::IsDataLoss(got.status());
  if (!got.ok() && !damaged_) return got.status();
  buffer_.resize(size + got.value_or(0));
  exhausted_ = buffer_.size() == size;
  if (std::exchange(started_, true)) return absl::OkStatus();
  if (absl::string_view head = buffer_; ConsumeUtf16Mark(&head)) {
    return Invalid("it is in UTF-16; save it as UTF-8");
  }
  begin_ = buffer_.size() - WithoutUtf8Mark(buffer_).size();
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Document>> DocumentSplitter::Next() {
  if (finished_) return std::optional<Document>();
  size_t end = FindMarker();
  for (; end == absl::string_view::npos && !exhausted_; end = FindMarker()) {
    RETURN_IF_ERROR(Fill());
  }
  finished_ = end == absl::string_view::npos;
  if (finished_) end = buffer_.size();
  const absl::string_view text =
      absl::string_view(buffer_).substr(begin_, end - begin_);
  const Document document = {.text = WithoutVersionLine(text),
                             .first_line = line_,
                             .last = finished_,
                             .damaged = finished_ && damaged_};
  line_ += CountLines(text);
  begin_ = end;
  return std::optional(document);
}

}  // namespace fleetprof::calls

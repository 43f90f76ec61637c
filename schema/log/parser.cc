#include "schema/log/parser.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_replace.h"
#include "base/limits.h"
#include "base/status.h"
#include "schema/byte_order_mark.h"
#include "schema/log/text.h"

namespace fleetprof {
namespace {

constexpr size_t kPieceBytes = 64 * kKiB;
// Of a longer line that has shown no mark, only the end is kept.
constexpr size_t kUnmarkedLineBytes = kMiB;

bool EndsLine(char c) { return c == '\n' || c == '\r' || c == kEndOfRun; }

// The length of the first line, and the start of the last.
size_t FirstEnd(absl::string_view text) {
  return std::find_if(text.begin(), text.end(), EndsLine) - text.begin();
}
size_t LastStart(absl::string_view text) {
  return text.rend() - std::find_if(text.rbegin(), text.rend(), EndsLine);
}

}  // namespace

LogParser::LogParser(absl::Span<const LogFormat* const> formats,
                     const ReadOptions& options)
    : formats_(formats.begin(), formats.end()), log_(options) {
  for (const LogFormat* format : formats_) {
    for (const absl::string_view mark : format->marks) {
      marks_.Add(mark, uint64_t{1} << readers_.size());
    }
    readers_.push_back(format->open(&log_));
  }
}

void LogParser::Feed(absl::string_view bytes) {
  while (!bytes.empty() && status_.ok()) {
    const absl::string_view piece = bytes.substr(0, kPieceBytes);
    bytes.remove_prefix(piece.size());
    const size_t first = FirstEnd(piece);
    Hold(piece.substr(0, first));
    if (first == piece.size()) continue;
    const size_t last = LastStart(piece);
    held_.append(piece.data() + first, last - first);
    ScanHeld();
    Hold(piece.substr(last));
  }
}

void LogParser::Flush() { ScanHeld(); }

void LogParser::Hold(absl::string_view part_of_line) {
  held_.append(part_of_line.data(),
               std::min(part_of_line.size(), kMaxLogLineBytes - held_.size()));
  if (held_has_mark_ || held_.size() <= kUnmarkedLineBytes ||
      held_.size() <= Follows()) {
    return;
  }
  held_has_mark_ = marks_.Find(held_) != std::string::npos;
  if (!held_has_mark_) held_.erase(0, held_.size() - kPieceBytes);
}

void LogParser::ScanHeld() {
  RemoveControls(&held_);
  // A log that was copied from a web page has no-break spaces.
  absl::StrReplaceAll({{"\xc2\xa0", " "}}, &held_);
  absl::string_view text = held_;
  for (size_t end = 0; (end = text.find(kEndOfRun)) != text.npos;
       text.remove_prefix(end + 1)) {
    ScanLines(text.substr(0, end), /*ended=*/true);
    for (size_t i = 0; i < readers_.size(); ++i) {
      Use(i, [](LogReader& reader) { reader.EndOfRun(); });
    }
  }
  ScanLines(text, /*ended=*/false);
  held_.clear();
  held_has_mark_ = false;
}

void LogParser::ScanLines(absl::string_view text, bool ended) {
  const auto pass = [&](size_t bytes) {
    const absl::string_view passed = text.substr(0, bytes);
    line_number_ += std::count(passed.begin(), passed.end(), '\n');
    text.remove_prefix(passed.size());
  };
  while (!text.empty() && status_.ok()) {
    if (Follows() == 0) {
      const size_t mark = marks_.Find(text);
      if (mark == text.npos) return pass(text.size());
      pass(LastStart(text.substr(0, mark)));
    }
    const size_t end = FirstEnd(text);
    absl::string_view line = WithoutUtf8Mark(text.substr(0, end));
    ConsumeUtf16Mark(&line);
    if (!line.empty()) Hand({line, line_number_, ended || end < text.size()});
    pass(end + 1);
  }
}

void LogParser::Hand(const LogLine& line) {
  const uint64_t owners = marks_.OwnersIn(line.text);
  for (size_t i = 0; i < readers_.size() && status_.ok(); ++i) {
    if ((owners >> i & 1) == 0 && readers_[i]->follows() == 0) continue;
    Use(i, [&](LogReader& reader) {
      const absl::Status read = reader.Read(line);
      if (read.ok()) return;
      ++malformed_lines_;
      if (log_.options().stored && !absl::IsResourceExhausted(read)) {
        log_.Warn(line.number, read.message());
      } else {
        status_ = Invalid("line ", line.number, ": ", read.message());
      }
    });
  }
}

template <typename Call>
void LogParser::Use(size_t reader, Call call) {
  const uint64_t before = log_.findings();
  call(*readers_[reader]);
  if (log_.findings() != before)
    first_finder_ = std::min(first_finder_, reader);
}

size_t LogParser::Follows() const {
  size_t bytes = 0;
  for (const auto& reader : readers_)
    bytes = std::max(bytes, reader->follows());
  return bytes;
}

LogRest LogParser::rest() const {
  LogRest rest = LogRest::kNothing;
  for (const auto& reader : readers_) rest = std::max(rest, reader->rest());
  return rest;
}

absl::StatusOr<Trace> LogParser::Finish() && {
  Flush();
  for (size_t i = 0; i < readers_.size() && status_.ok(); ++i) {
    Use(i, [this](LogReader& reader) { status_ = reader.Finish(); });
  }
  if (!status_.ok()) return Invalid(status_.message());
  if (first_finder_ == formats_.size()) {
    return absl::NotFoundError("it holds nothing that a log's reader knows");
  }
  absl::StatusOr<Trace> trace =
      std::move(log_).Finish(formats_[first_finder_]->name);
  if (!trace.ok()) return Invalid(trace.status().message());
  return trace;
}

}  // namespace fleetprof

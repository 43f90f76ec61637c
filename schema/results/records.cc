#include "schema/results/records.h"

#include <rapidjson/document.h>
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/pump.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/byte_order_mark.h"

namespace fleetprof::results {
namespace {

constexpr size_t kNowhere = absl::string_view::npos;
constexpr absl::string_view kListKey = "benchmarks";
constexpr absl::string_view kContextKey = "context";

constexpr unsigned kParseFlags =
    rapidjson::kParseIterativeFlag | rapidjson::kParseStopWhenDoneFlag |
    rapidjson::kParseNumbersAsStringsFlag |
    rapidjson::kParseTrailingCommasFlag | rapidjson::kParseNanAndInfFlag;

// Takes `word` and the space after it from the start of `text`.
bool Take(absl::string_view word, absl::string_view* text) {
  if (!absl::ConsumePrefix(text, word)) return false;
  *text = absl::StripLeadingAsciiWhitespace(*text);
  return true;
}

// What follows `"key":` if `text` starts with that, and otherwise nothing.
absl::string_view AfterKey(absl::string_view text, absl::string_view key) {
  const bool found = absl::ConsumePrefix(&text, "\"") &&
                     absl::ConsumePrefix(&text, key) && Take("\"", &text) &&
                     Take(":", &text);
  return found ? text : "";
}

bool HasKey(absl::string_view text, absl::string_view key) {
  for (size_t at = 0; (at = text.find(key, at + 1)) != kNowhere;) {
    if (!AfterKey(text.substr(at - 1), key).empty()) return true;
  }
  return false;
}

// Walks the container itself and hands each record to RapidJSON, so that what
// comes before a cut is kept. No byte is parsed twice.
class RecordScanner {
 public:
  RecordScanner(absl::string_view text, const Container& container,
                TestSet* tests, RecordSink sink)
      : text_(WithoutUtf8Mark(text)),
        last_brace_(text_.rfind('}')),
        container_(container),
        tests_(*tests),
        sink_(sink) {}

  absl::Status Scan() && {
    while (at_ < text_.size()) {
      const char byte = text_[at_];
      if (byte == '\n' || byte == '\r') in_log_line_ = false;
      if (byte == ',' || absl::ascii_isspace(byte)) {
        ++at_;
      } else {
        RETURN_IF_ERROR(Step(text_.substr(at_)));
      }
    }
    if (open_ || cut_) Cut(absl::StripTrailingAsciiWhitespace(text_).size());
    return absl::OkStatus();
  }

 private:
  absl::Status Step(absl::string_view rest) {
    if (container_.has_context) {
      if (const auto list = AfterKey(rest, kListKey);
          absl::StartsWith(list, "[")) {
        at_ = text_.size() - list.size();
        return Open();
      }
      if (const auto one = AfterKey(rest, kContextKey);
          absl::StartsWith(one, "{")) {
        at_ = text_.size() - one.size();
        return Parse(/*is_context=*/true);
      }
    } else if (!in_log_line_ && OpensList(rest)) {
      return Open();
    }
    if (rest.front() == ']' && open_ && !in_log_line_) {
      open_ = false;
      ++at_;
      return absl::OkStatus();
    }
    if (OpensRecord(rest)) return Parse(/*is_context=*/false);
    for (const absl::string_view mark : container_.marks) {
      if (AfterKey(rest, mark).empty()) continue;
      return Invalid("line ", LineOf(at_), ": \"", mark,
                     "\" is outside any record, so the JSON is damaged");
    }
    in_log_line_ = true;
    ++at_;
    return absl::OkStatus();
  }

  // A log line can start with a bracket too, as in "[INFO]".
  static bool OpensList(absl::string_view rest) {
    if (!absl::ConsumePrefix(&rest, "[")) return false;
    const size_t next = rest.find_first_not_of(" \t");
    return next == kNowhere || absl::StrContains("\r\n{", rest[next]);
  }

  bool OpensRecord(absl::string_view rest) const {
    if (!Take("{", &rest) || !(rest.empty() || rest.front() == '"')) {
      return false;
    }
    // After a crash, the next launch's object starts inside this one's list.
    return !container_.has_context ||
           (open_ && AfterKey(rest, kContextKey).empty() &&
            AfterKey(rest, kListKey).empty());
  }

  absl::Status Open() {
    if (open_) Cut(at_);
    tests_.StartLaunch();
    open_ = true;
    in_log_line_ = false;
    ++at_;
    return absl::OkStatus();
  }

  void Cut(size_t offset) {
    tests_.FailLaunch(
        absl::StrCat("the results are cut short at line ", LineOf(offset)));
  }

  bool IsMarked(size_t begin, size_t end) const {
    return std::ranges::any_of(container_.marks, [&](absl::string_view mark) {
      return HasKey(text_.substr(begin, end - begin), mark);
    });
  }

  absl::Status Parse(bool is_context) {
    const size_t start = at_;
    const absl::string_view window = text_.substr(start, kMaxRecordBytes);
    rapidjson::MemoryStream stream(window.data(), window.size());
    rapidjson::Document document;
    document.ParseStream<kParseFlags, rapidjson::UTF8<>>(stream);
    at_ += std::max<size_t>(stream.Tell(), 1);
    if (document.HasParseError()) {
      return PassDamage(start, document.GetParseError());
    }
    if (!is_context && !IsMarked(start, at_)) return absl::OkStatus();
    in_log_line_ = false;
    return About(absl::StrCat("line ", LineOf(start)),
                 sink_({Json(document), is_context, open_}));
  }

  // The object at `start` is cut, damaged, or only part of a log line.
  absl::Status PassDamage(size_t start, rapidjson::ParseErrorCode code) {
    if (at_ - start >= kMaxRecordBytes) {
      return Invalid("line ", LineOf(start),
                     ": the record is larger than the limit of ",
                     FormatBytes(kMaxRecordBytes));
    }
    if (last_brace_ == kNowhere || last_brace_ < at_) {
      cut_ = !in_log_line_ || IsMarked(start, text_.size());
      at_ = text_.size();
      return absl::OkStatus();
    }
    const size_t end = text_.find('}', at_);
    if (IsMarked(start, end) || (open_ && !in_log_line_)) {
      return Invalid("line ", LineOf(at_), ": the JSON is damaged (",
                     rapidjson::GetParseError_En(code), ")");
    }
    at_ = end;
    return absl::OkStatus();
  }

  // For offsets that never fall.
  size_t LineOf(size_t offset) {
    for (; counted_ < offset; ++counted_) {
      if (text_[counted_] == '\n') ++line_;
    }
    return line_;
  }

  const absl::string_view text_;
  const size_t last_brace_;
  const Container& container_;
  TestSet& tests_;
  RecordSink sink_;
  size_t at_ = 0;
  bool open_ = false;         // It is inside a list of records.
  bool cut_ = false;          // The text ends inside a record.
  bool in_log_line_ = false;  // Other text came before on this line.
  size_t counted_ = 0;
  size_t line_ = 1;
};

}  // namespace

bool HasKeys(absl::string_view head,
             std::initializer_list<absl::string_view> keys) {
  head = head.substr(0, head.find('\0'));
  const auto has = [head](absl::string_view key) { return HasKey(head, key); };
  return std::ranges::all_of(keys, has) && !has("traceEvents") && !has("ph");
}

absl::StatusOr<std::string> ReadText(ByteStream& stream) {
  ASSIGN_OR_RETURN(std::string text, ReadUpTo(stream, kMaxResultsBytes + 1));
  if (text.size() <= kMaxResultsBytes) return text;
  return Invalid("a benchmark tool's results are larger than the limit of ",
                 FormatBytes(kMaxResultsBytes),
                 "; write them to a file apart from the log");
}

absl::Status ReadRecords(absl::string_view text, const Container& container,
                         TestSet* tests, RecordSink sink) {
  return RecordScanner(text, container, tests, sink).Scan();
}

}  // namespace fleetprof::results

#include "schema/chrome/event_parser.h"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/byte_order_mark.h"
#include "schema/chrome/path_stream.h"
#include "schema/chrome/text_window.h"
#include "schema/format.h"

namespace fleetprof::chrome {
namespace {

constexpr absl::string_view kListKey = "\"traceEvents\"";
constexpr absl::string_view kPhaseKey = "\"ph\"";

// Numbers stay text because a double cannot hold an epoch time to the
// nanosecond. Python's json module writes NaN.
constexpr unsigned kParseFlags =
    rapidjson::kParseInsituFlag | rapidjson::kParseStopWhenDoneFlag |
    rapidjson::kParseNumbersAsStringsFlag |
    rapidjson::kParseTrailingCommasFlag | rapidjson::kParseNanAndInfFlag;

// Fills an Event from RapidJSON's calls for one object.
class EventHandler
    : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, EventHandler> {
 public:
  void Reset() {
    event_.ph = event_.name = event_.cat = event_.ts = event_.dur = {};
    event_.pid = event_.tid = event_.id = {};
    event_.args.clear();
    depth_ = 0;
  }
  const Event& event() const { return event_; }

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)
  bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    if (depth_ == 1) {
      Choose(text, size);
    } else {
      inner_key_ = {text, size};
    }
    return true;
  }
  // Numbers come here too.
  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    if (depth_ == 1) {
      *member_ = {text, size};
    } else if (depth_ == 2 && inside_ == Inside::kArgs) {
      event_.args.emplace_back(inner_key_, absl::string_view(text, size));
    } else if (depth_ == 2 && inside_ == Inside::kId) {
      event_.id = {text, size};
    }
    return true;
  }
  bool StartObject() { return ++depth_ <= kMaxNesting; }
  bool StartArray() {
    if (depth_ == 1) inside_ = Inside::kOther;
    return ++depth_ <= kMaxNesting;
  }
  bool EndObject(rapidjson::SizeType /*members*/) { return depth_-- > 0; }
  bool EndArray(rapidjson::SizeType elements) {
    if (elements == 0 && depth_ == 3 && inside_ == Inside::kArgs) {
      event_.args.emplace_back(inner_key_, "[]");
    }
    return depth_-- > 0;
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  enum class Inside : uint8_t { kOther, kArgs, kId };

  void Choose(const char* text, size_t size) {
    // With a constant size each of these is one comparison.
    const auto is = [text, size](absl::string_view key) {
      return size == key.size() &&
             std::memcmp(text, key.data(), key.size()) == 0;
    };
    inside_ = Inside::kOther;
    member_ = &ignored_;
    if (size == 2) {
      if (is("ph")) member_ = &event_.ph;
      if (is("ts")) member_ = &event_.ts;
      if (is("id")) member_ = &event_.id;
    } else if (size == 3) {
      if (is("cat")) member_ = &event_.cat;
      if (is("dur")) member_ = &event_.dur;
      if (is("pid")) member_ = &event_.pid;
      if (is("tid")) member_ = &event_.tid;
      if (is("id2")) inside_ = Inside::kId;
    } else {
      if (is("name")) member_ = &event_.name;
      if (is("args")) inside_ = Inside::kArgs;
    }
  }

  Event event_;
  size_t depth_ = 0;
  absl::string_view ignored_;
  absl::string_view* member_ = &ignored_;
  Inside inside_ = Inside::kOther;
  absl::string_view inner_key_;
};

bool IsSpace(int byte) {
  return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

bool IsBadEscape(rapidjson::ParseErrorCode code) {
  return code == rapidjson::kParseErrorStringEscapeInvalid ||
         code == rapidjson::kParseErrorStringUnicodeEscapeInvalidHex ||
         code == rapidjson::kParseErrorStringUnicodeSurrogateInvalid;
}

// Walks the container itself and hands each event to RapidJSON, so that what
// comes before a cut, and around a damaged event, is kept.
class ListParser {
 public:
  ListParser(ByteStream& stream, EventSink sink)
      : window_(stream), sink_(sink) {}

  absl::StatusOr<ParseSummary> Parse() && {
    window_.Extend();
    window_.Skip(
        FindTraceStart(window_.rest().substr(0, kFormatHeadBytes)).value_or(0));
    const bool found = window_.Peek() == '[' || FindList();
    if (found) {
      window_.Skip();
      RETURN_IF_ERROR(ParseList());
      ReadTail();
    }
    const absl::Status& fault = window_.fault();
    if (!fault.ok() && (!found || !absl::IsDataLoss(fault))) return fault;
    if (!found) {
      return Invalid(
          "it is JSON with no \"traceEvents\" list, so it is not a Chrome "
          "trace, or it is cut before its first event");
    }
    if (!fault.ok()) summary_.warnings.emplace_back(fault.message());
    if (damaged_ > 0) {
      summary_.warnings.push_back(
          absl::StrCat("skipped ", Counted(damaged_, "entry", "entries"),
                       " with invalid JSON, the first ", first_damage_));
    }
    return std::move(summary_);
  }

 private:
  // Stops at the next byte that is neither space nor `separator`, and notes how
  // far it is indented if it starts a line.
  int SkipSpace(char separator) {
    column_ = -1;
    for (;; window_.Skip()) {
      const int byte = window_.Peek();
      if (byte != separator && !IsSpace(byte)) return byte;
      if (column_ >= 0) ++column_;
      if (byte == '\n') column_ = 0;
    }
  }

  // Moves from an object's start to the bracket of its list. Other members can
  // be of any size, so they are stepped over and not parsed.
  bool FindList() {
    int64_t depth = 0;
    for (int byte = 0; (byte = window_.Peek()) != TextWindow::kEnd;) {
      if (byte == '"') {
        if (window_.rest().size() < kListKey.size()) window_.Extend();
        const bool named = absl::StartsWith(window_.rest(), kListKey);
        SkipString();
        if (named && depth == 1 && SkipSpace(':') == '[') return true;
        continue;
      }
      if (byte == '{' || byte == '[') ++depth;
      if ((byte == '}' || byte == ']') && --depth == 0) break;
      window_.Skip();
    }
    return false;
  }

  void SkipString() {
    window_.Skip();
    bool escaped = false;
    for (int byte = 0; (byte = window_.Peek()) != TextWindow::kEnd;) {
      window_.Skip();
      if (byte == '"' && !escaped) return;
      escaped = byte == '\\' && !escaped;
    }
  }

  absl::Status ParseList() {
    while (!stopped_) {
      const int byte = SkipSpace(',');
      if (byte == ']') return absl::OkStatus();
      if (byte == TextWindow::kEnd || byte == '\0') {
        Stop("the trace is cut short");
      } else if (byte == '{') {
        if (column_ >= 0) indent_ = column_;
        RETURN_IF_ERROR(ParseEvent());
      } else {
        SkipDamage(0, "An event must be an object.");
      }
    }
    return absl::OkStatus();
  }

  [[gnu::flatten]] absl::Status ParseEvent() {
    // RapidJSON puts an error in an escape sequence at the sequence's start.
    constexpr size_t kLongestEscape = 12;
    while (true) {
      handler_.Reset();
      rapidjson::InsituStringStream text(window_.scratch());
      rapidjson::ParseResult result =
          reader_.Parse<kParseFlags>(text, handler_);
      size_t size = text.Tell();
      if (IsBadEscape(result.Code())) result = ParseWithPaths(&size);
      if (!result.IsError()) {
        window_.Skip(size);
        ++summary_.events;
        return sink_(handler_.event());
      }
      if (result.Code() == rapidjson::kParseErrorTermination) {
        return Invalid("the event at byte ", window_.offset(),
                       " nests deeper than the limit of ", kMaxNesting);
      }
      if (result.Offset() + kLongestEscape < window_.rest().size()) {
        SkipDamage(result.Offset(), rapidjson::GetParseError_En(result.Code()));
        return absl::OkStatus();
      }
      if (window_.rest().size() > kMaxEventBytes) {
        return Invalid("the event at byte ", window_.offset(),
                       " is larger than the limit of ",
                       FormatBytes(kMaxEventBytes));
      }
      if (!window_.Extend()) {
        window_.Skip(window_.rest().size());
        Stop("the trace is cut short inside an event");
        return absl::OkStatus();
      }
    }
  }

  [[gnu::noinline]] rapidjson::ParseResult ParseWithPaths(size_t* size) {
    handler_.Reset();
    PathStream text(window_.rest().data(), window_.scratch());
    const rapidjson::ParseResult result =
        reader_.Parse<kParseFlags>(text, handler_);
    *size = text.Tell();
    return result;
  }

  // Goes on at the next line that opens an object as far in as an event does.
  // `fault` counts from the start of the damaged entry.
  void SkipDamage(size_t fault, absl::string_view cause) {
    constexpr size_t kQuotedBytes = 30;
    const absl::string_view rest = window_.rest();
    if (damaged_++ == 0) {
      const size_t from = fault - std::min(fault, kQuotedBytes);
      first_damage_ = absl::StrCat(
          "at byte ", window_.offset() + fault, ", near '",
          Printable(rest.substr(from, 2 * kQuotedBytes)), "' (", cause, ")");
    }
    window_.Skip(
        absl::StripTrailingAsciiWhitespace(rest.substr(0, fault)).size());
    while (indent_ >= 0) {
      const int byte = SkipSpace(',');
      if (byte == TextWindow::kEnd) break;
      if (byte == '{' && column_ == indent_) return;
      if (byte == ']' && column_ >= 0 && column_ <= indent_) return;
      window_.Skip();
    }
    Stop("the trace cannot be read past its damage");
  }

  void Stop(absl::string_view why) {
    stopped_ = summary_.cut = true;
    summary_.warnings.push_back(absl::StrCat(
        why, "; kept the ", Counted(summary_.events, "complete event"),
        " before that"));
  }

  // Reading to the end also has gzip check its sum.
  void ReadTail() {
    bool more = false;
    while (window_.Peek() != TextWindow::kEnd) {
      more = more || absl::StrContains(window_.rest(), kPhaseKey);
      window_.Skip(window_.rest().size());
    }
    if (more && !stopped_) {
      summary_.warnings.emplace_back(
          "more events follow the end of the list and were not read; keep one "
          "trace in each file");
    }
  }

  TextWindow window_;
  EventSink sink_;
  rapidjson::Reader reader_;
  EventHandler handler_;
  ParseSummary summary_;
  int64_t column_ = -1;  // -1 if the last SkipSpace passed no line break.
  int64_t indent_ = -1;  // The column of the last event that began a line.
  bool stopped_ = false;
  uint64_t damaged_ = 0;
  std::string first_damage_;
};

}  // namespace

std::optional<size_t> FindTraceStart(absl::string_view head) {
  const bool is_all = head.size() < kFormatHeadBytes;
  head = head.substr(0, head.find('\0'));
  const size_t list = head.rfind(kListKey);
  const size_t phase = head.rfind(kPhaseKey);
  const auto follows = [](size_t mark, size_t start) {
    return mark != absl::string_view::npos && mark > start;
  };
  absl::string_view rest = WithoutUtf8Mark(head);
  for (bool first = true;; first = false) {
    rest = absl::StripLeadingAsciiWhitespace(rest);
    if (rest.empty()) return std::nullopt;
    const size_t start = head.size() - rest.size();
    const absl::string_view inside =
        absl::StripLeadingAsciiWhitespace(rest.substr(1));
    if (rest.front() == '[') {
      if (absl::StartsWith(inside, "{") && follows(phase, start)) return start;
      if (first && absl::StripTrailingAsciiWhitespace(inside) == "]") {
        return start;
      }
    } else if (rest.front() == '{' && absl::StartsWith(inside, "\"")) {
      if (follows(list, start)) return start;
      // The list may come after the head, unless this is one object a line.
      if (first && !is_all && !absl::StrContains(inside, "\n{")) return start;
    }
    rest.remove_prefix(std::min(rest.find('\n'), rest.size()));
  }
}

absl::StatusOr<ParseSummary> ParseEvents(ByteStream& stream, EventSink sink) {
  return ListParser(stream, sink).Parse();
}

}  // namespace fleetprof::chrome

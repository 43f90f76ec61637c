#include "schema/console_log/scanner.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/limits.h"
#include "base/text.h"
#include "schema/log/text.h"

namespace fleetprof::console_log {
namespace {

constexpr auto kNowhere = absl::string_view::npos;
constexpr size_t kMaxFaults = 8;
// For a line, and for the lines of one file.
constexpr size_t kMaxTextBytes = kMaxLogLineBytes;

constexpr absl::string_view kEchoOpener = "echo \"";
constexpr absl::string_view kHereStringOpener = "base64 -i -d <<<\"";
constexpr absl::string_view kFatalMark = "F [executorch:";
// The first and last words of a runner, or of the system under it.
constexpr auto kRestartMarks = std::to_array<absl::string_view>(
    {"Program complete, exiting", "Model PTE file loaded", "*** Booting "});

bool IsBase64(char c) {
  return absl::ascii_isalnum(c) || c == '+' || c == '/' || c == '=';
}

bool AllBase64(absl::string_view text) {
  return std::all_of(text.begin(), text.end(), IsBase64);
}

// What stays the same from one time stamp to the next: "[::.]" for
// "[12:00:01.250] ", with an "a" for each letter.
std::string FormOf(absl::string_view stamp) {
  std::string form;
  for (const char c : stamp) {
    if (absl::ascii_isdigit(c) || absl::ascii_isspace(c)) continue;
    form += absl::ascii_isalpha(c) ? 'a' : c;
  }
  return form;
}

// The last part of the path in `| base64 -d >out/etdump.bin`, in lower case.
std::string TargetOf(absl::string_view command) {
  const size_t arrow = command.find('>');
  if (arrow == kNowhere) return "";
  command = absl::StripLeadingAsciiWhitespace(command.substr(arrow + 1));
  command = command.substr(0, command.find_first_of(" \t;&|"));
  return absl::AsciiStrToLower(command.substr(command.rfind('/') + 1));
}

}  // namespace

void Scanner::Feed(absl::string_view bytes) {
  while (!bytes.empty()) {
    const size_t end = std::min(bytes.find_first_of("\r\n\x04"), bytes.size());
    line_.append(bytes.data(), std::min(end, kMaxTextBytes - line_.size()));
    if (end == bytes.size()) return;
    EndLine();
    if (bytes[end] == '\n') ++line_number_;
    if (bytes[end] == kEndOfRun) Restart();
    bytes.remove_prefix(end + 1);
  }
}

void Scanner::FlushIfWhole() {
  if (!file_ && !absl::StrContains(line_, kEchoOpener)) EndSection();
}

void Scanner::Finish() {
  // A figure with no end of line after it may lack its last digits, unless the
  // line goes on past the number.
  if (!line_.empty() && absl::ascii_isdigit(line_.back()) &&
      absl::StrContains(line_, "ethosu_pmu_")) {
    AddFault(line_number_, "the log ends inside a figure, which is left out");
    line_.clear();
  }
  EndLine();
  Restart();
}

void Scanner::EndLine() {
  std::string plain = std::exchange(line_, {});
  RemoveControls(&plain);
  const absl::string_view line = absl::StripTrailingAsciiWhitespace(plain);
  if (!line.empty()) ScanLine(line);
}

void Scanner::ScanLine(absl::string_view line) {
  if (StartFile(line) || ContinueFile(line) || ScanReportLine(line)) return;
  if (absl::StrContains(line, "#[END]")) {
    AbandonFile();
    EndSection();
  } else if (const size_t at = line.find(kFatalMark); at != kNowhere) {
    if (section_.fatal_error.empty()) {
      section_.fatal_error = Shorten(line.substr(at + 2), 300);
    }
  } else if (std::any_of(kRestartMarks.begin(), kRestartMarks.end(),
                         [line](absl::string_view mark) {
                           return absl::StrContains(line, mark);
                         })) {
    Restart();
  }
}

bool Scanner::ScanReportLine(absl::string_view line) {
  PmuReport first;
  if (AddReportLine(line, &first) != ReportLine::kAdded) return false;
  AbandonFile();
  // A runner that gave up prints nothing more.
  if (!section_.fatal_error.empty()) Restart();
  // A report comes before its dump.
  if (!section_.report || !section_.etdump.empty() ||
      AddReportLine(line, &*section_.report) == ReportLine::kNextReport) {
    if (section_.has_profile()) EndSection();
    section_.report = std::move(first);
  }
  Keep(line);
  return true;
}

bool Scanner::StartFile(absl::string_view line) {
  absl::string_view opener = kHereStringOpener;
  if (!absl::StrContains(line, opener)) opener = kEchoOpener;
  const size_t at = line.find(opener);
  if (at == kNowhere) return false;
  absl::string_view content = line.substr(at + opener.size());
  const size_t quote = content.find('"');
  const absl::string_view command =
      quote == kNowhere ? "" : content.substr(quote);
  content = absl::StripSuffix(content.substr(0, quote), "\\");
  // A log may hold other commands, which only echo.
  if (quote == kNowhere ? !AllBase64(content)
                        : !absl::StrContains(line, "base64 -")) {
    return false;
  }
  AbandonFile();
  file_ = {.first_line = line_number_,
           .stamp = FormOf(line.substr(0, at)),
           .base64 = std::string(content)};
  if (quote == kNowhere) {
    absl::StrAppend(&file_->text, line, "\n");
  } else {
    CloseFile(command, line);
  }
  return true;
}

bool Scanner::ContinueFile(absl::string_view line) {
  if (!file_) return false;
  const size_t quote = line.find('"');
  const absl::string_view body = absl::StripSuffix(line.substr(0, quote), "\\");
  const size_t start =
      body.rend() - std::find_if_not(body.rbegin(), body.rend(), IsBase64);
  if (start > 0 && FormOf(body.substr(0, start)) != file_->stamp) return false;
  if (file_->text.size() + line.size() > kMaxTextBytes) {
    AbandonFile();
    return true;
  }
  absl::StrAppend(&file_->base64, body.substr(start));
  if (quote == kNowhere) {
    absl::StrAppend(&file_->text, line, "\n");
  } else {
    CloseFile(line.substr(quote), line);
  }
  return true;
}

void Scanner::CloseFile(absl::string_view command, absl::string_view line) {
  if (!file_) return;
  const OpenFile file = *std::exchange(file_, std::nullopt);
  const std::string target = TargetOf(command);
  const bool is_debug_buffer = absl::StrContains(target, "debug");
  if (target.empty()) {
    AddFault(file.first_line, "base64 text is not followed by its file's name");
    return;
  }
  if (!is_debug_buffer && !absl::StrContains(target, "etd")) return;
  // A debug buffer comes before its dump.
  if (!section_.etdump.empty()) EndSection();
  std::string& bytes =
      is_debug_buffer ? section_.debug_buffer : section_.etdump;
  if (!AllBase64(file.base64) || file.base64.size() % 4 != 0 ||
      !absl::Base64Unescape(file.base64, &bytes)) {
    bytes.clear();
    AddFault(file.first_line,
             absl::StrCat("the base64 of ", Shorten(Printable(target), 40),
                          " is damaged; the console lost or garbled bytes"));
    return;
  }
  section_.text += file.text;
  Keep(line);
}

void Scanner::AbandonFile() {
  if (!file_) return;
  AddFault(file_->first_line,
           "a base64 file is cut short; capture the console until the runner "
           "has printed all of it");
  file_.reset();
}

void Scanner::AddFault(uint64_t line, absl::string_view fault) {
  if (section_.faults.size() == kMaxFaults) return;
  section_.faults.push_back(absl::StrCat("line ", line, ": ", fault));
}

void Scanner::Keep(absl::string_view line) {
  if (section_.text.size() + line.size() >= kMaxRunBytes) return;
  absl::StrAppend(&section_.text, line, "\n");
}

void Scanner::EndSection() {
  if (section_.has_profile() || !section_.faults.empty() ||
      !section_.fatal_error.empty()) {
    on_section_(std::exchange(section_, {}));
  }
}

void Scanner::Restart() {
  AbandonFile();
  EndSection();
  section_ = {.after_restart = true};
}

}  // namespace fleetprof::console_log

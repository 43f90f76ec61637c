#include "server/transport/form_reader.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "base/limits.h"
#include "base/status.h"
#include "re2/re2.h"

namespace fleetprof {
namespace {

constexpr size_t kMaxHeaderBytes = 16 * kKiB;

absl::Status Malformed() {
  return Invalid("the form is cut short or malformed");
}

// The first group of `pattern` in `text`, or nothing.
std::string Found(absl::string_view text, const char* pattern) {
  std::string group;
  RE2::PartialMatch({text.data(), text.size()}, RE2(pattern, RE2::Latin1),
                    &group);
  return group;
}

}  // namespace

bool IsForm(absl::string_view content_type) {
  return absl::StartsWithIgnoreCase(content_type, "multipart/form-data");
}

absl::StatusOr<FormReader> FormReader::Create(absl::string_view content_type,
                                              Sink sink) {
  std::string boundary = Found(content_type, R"((?i)boundary="?([^";]{1,70}))");
  if (boundary.empty()) return Malformed();
  return FormReader(std::move(boundary), std::move(sink));
}

FormReader::FormReader(std::string boundary, Sink sink)
    : delimiter_("\r\n--" + std::move(boundary)), sink_(std::move(sink)) {}

absl::Status FormReader::Add(absl::string_view bytes) {
  if (at_ == At::kEnd) return absl::OkStatus();
  unread_.append(bytes.data(), bytes.size());
  absl::string_view rest = unread_;
  for (bool more = true; more && at_ != At::kEnd;) {
    ASSIGN_OR_RETURN(
        more, at_ == At::kHeaders ? TakeHeaders(&rest) : TakeContent(&rest));
  }
  unread_.erase(0, unread_.size() - rest.size());
  return absl::OkStatus();
}

absl::StatusOr<bool> FormReader::TakeContent(absl::string_view* rest) {
  const size_t end = rest->find(delimiter_);
  const bool ends = end != absl::string_view::npos;
  // The last bytes may be the start of a delimiter.
  const size_t size =
      ends ? end : rest->size() - std::min(rest->size(), delimiter_.size());
  if (at_ == At::kContent) RETURN_IF_ERROR(sink_.append(rest->substr(0, size)));
  rest->remove_prefix(size + (ends ? delimiter_.size() : 0));
  if (ends) at_ = At::kHeaders;
  return ends;
}

absl::StatusOr<bool> FormReader::TakeHeaders(absl::string_view* rest) {
  if (absl::StartsWith(*rest, "--")) {
    at_ = At::kEnd;
    return true;
  }
  constexpr absl::string_view kEnd = "\r\n\r\n";
  const size_t end = rest->find(kEnd);
  if (std::min(end, rest->size()) > kMaxHeaderBytes) return Malformed();
  if (end == absl::string_view::npos) return false;
  // Browsers and curl escape these three in a file's name.
  RETURN_IF_ERROR(sink_.begin(absl::StrReplaceAll(
      Found(rest->substr(0, end), R"re((?i);\s*filename="([^"]*)")re"),
      {{"%22", "\""}, {"%0D", "\r"}, {"%0A", "\n"}})));
  rest->remove_prefix(end + kEnd.size());
  at_ = At::kContent;
  return true;
}

absl::Status FormReader::Finish() const {
  return at_ == At::kEnd ? absl::OkStatus() : Malformed();
}

}  // namespace fleetprof

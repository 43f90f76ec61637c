#include "server/transport/http_reader.h"

#include <algorithm>
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/basic_dynamic_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/hex.h"
#include "base/limits.h"
#include "base/status.h"

namespace fleetprof {
namespace {

namespace http = boost::beast::http;

// The library takes no longer field.
constexpr size_t kMaxHeadBytes = (64 * kKiB) - 2;

std::string TextOf(boost::beast::string_view text) {
  return {text.data(), text.size()};
}

// A percent sign without two digits stays as it is.
std::string Unescaped(absl::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const absl::string_view digits = text.substr(i + 1, 2);
    if (text[i] == '%' && digits.size() == 2 &&
        std::ranges::all_of(digits, absl::ascii_isxdigit)) {
      plain += BytesOfHex(digits);
      i += 2;
    } else {
      plain += text[i];
    }
  }
  return plain;
}

void SplitTarget(const std::string& target, HttpRequest* request) {
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(target, absl::MaxSplits('?', 1));
  request->path = Unescaped(parts.first);
  const std::string query = absl::StrReplaceAll(parts.second, {{"+", " "}});
  for (const absl::string_view text :
       absl::StrSplit(query, '&', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> pair =
        absl::StrSplit(text, absl::MaxSplits('=', 1));
    request->parameters.emplace_back(Unescaped(pair.first),
                                     Unescaped(pair.second));
  }
}

absl::Status TooLong() {
  return Invalid("the headers are larger than the limit of 64 KiB");
}

}  // namespace

class HttpReader::Parser
    : public http::request_parser<
          http::basic_dynamic_body<boost::beast::flat_buffer>> {};

HttpReader::HttpReader() = default;
HttpReader::~HttpReader() = default;

absl::Status HttpReader::Parse() {
  boost::beast::error_code error;
  unread_.erase(0, parser_->put(boost::asio::buffer(unread_), error));
  if (!error || error == http::error::need_more) return absl::OkStatus();
  return Invalid("the request is not HTTP: ", error.message());
}

absl::StatusOr<std::optional<HttpRequest>> HttpReader::TakeHead() {
  parser_.reset();
  constexpr absl::string_view kEnd = "\r\n\r\n";
  const size_t end = unread_.find(kEnd.data(), searched_);
  if (std::min(end, unread_.size()) > kMaxHeadBytes) return TooLong();
  if (end == std::string::npos) {
    searched_ = std::max(unread_.size(), kEnd.size()) - kEnd.size();
    return std::nullopt;
  }
  searched_ = 0;
  parser_ = std::make_unique<Parser>();
  parser_->header_limit(2 * kMaxHeadBytes);
  parser_->body_limit(UINT64_MAX);  // Each route has its own.
  RETURN_IF_ERROR(Parse());
  if (!parser_->is_header_done()) return Invalid("the request is not HTTP");
  parser_->eager(true);
  const auto& message = parser_->get();
  HttpRequest request = {
      .method = TextOf(message.method_string()),
      .content_length = parser_->content_length().value_or(0)};
  SplitTarget(TextOf(message.target()), &request);
  for (const auto& field : message) {
    request.headers.emplace(absl::AsciiStrToLower(TextOf(field.name_string())),
                            TextOf(field.value()));
  }
  return request;
}

absl::StatusOr<std::string> HttpReader::TakeBody() {
  if (unread_.empty() || parser_->is_done()) return "";
  RETURN_IF_ERROR(Parse());
  // What is left is the heading of a chunk, or headers after the last.
  if (!parser_->is_done() && unread_.size() > kMaxHeadBytes) return TooLong();
  boost::beast::flat_buffer& body = parser_->get().body();
  std::string piece = boost::beast::buffers_to_string(body.data());
  body.clear();
  return piece;
}

bool HttpReader::has_whole_request() const {
  return parser_ != nullptr && parser_->is_done();
}

bool HttpReader::keeps_alive() const {
  return has_whole_request() && takes_chunks() && parser_->keep_alive();
}

bool HttpReader::takes_chunks() const {
  return parser_ != nullptr && parser_->get().version() > 10;
}

std::string HttpReader::ReasonOf(int status) {
  return TextOf(http::obsolete_reason(static_cast<http::status>(status)));
}

}  // namespace fleetprof

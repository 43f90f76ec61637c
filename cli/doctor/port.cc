#include "cli/doctor/port.h"

#include <curl/curl.h>

#include <array>
#include <memory>
#include <utility>

#include "absl/strings/strip.h"
#include "proto/rpc/proxy.h"

namespace fleetprof::doctor {
namespace {

constexpr int64_t kTimeoutMs = 5000;

using Handle = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;

Handle HandleFor(const ChannelOptions& options, bool with_tls) {
  Handle handle(curl_easy_init(), curl_easy_cleanup);
  const auto set = [&handle](CURLoption option, const std::string& text) {
    curl_easy_setopt(handle.get(), option, text.c_str());
  };
  set(CURLOPT_URL,
      (with_tls ? "https://" : "http://") + options.address + "/healthz");
  const std::optional<ForwardProxy> proxy = ForwardProxyFor(options.address);
  set(CURLOPT_PROXY, proxy ? proxy->url : "");
  for (const auto& [option, path] :
       {std::pair(CURLOPT_CAINFO, &options.tls.ca_file),
        std::pair(CURLOPT_SSLCERT, &options.tls.cert_file),
        std::pair(CURLOPT_SSLKEY, &options.tls.key_file)}) {
    if (!path->empty()) set(option, *path);
  }
  if (!options.tls.ca_file.empty()) {
    curl_easy_setopt(handle.get(), CURLOPT_CAPATH, nullptr);
  }
  curl_easy_setopt(handle.get(), CURLOPT_HTTPPROXYTUNNEL, 1L);
  curl_easy_setopt(handle.get(), CURLOPT_TIMEOUT_MS, kTimeoutMs);
  curl_easy_setopt(handle.get(), CURLOPT_NOSIGNAL, 1L);
  return handle;
}

Handshake::Result ResultOf(CURLcode code) {
  using Result = Handshake::Result;
  switch (code) {
    case CURLE_OK:
      return Result::kTrusted;
    case CURLE_COULDNT_RESOLVE_HOST:
      return Result::kUnknownHost;
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:
      return Result::kUnreachable;
    case CURLE_SSL_CONNECT_ERROR:
      return Result::kNoTls;
    case CURLE_PEER_FAILED_VERIFICATION:
      return Result::kUntrusted;
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_SSL_CERTPROBLEM:
      return Result::kBadFiles;
    default:
      return Result::kUnknown;
  }
}

std::optional<absl::Time> ExpiryOf(CURL* handle) {
  curl_certinfo* chain = nullptr;
  curl_easy_getinfo(handle, CURLINFO_CERTINFO, &chain);
  if (chain == nullptr || chain->num_of_certs == 0) return std::nullopt;
  for (const curl_slist* at = chain->certinfo[0]; at != nullptr;
       at = at->next) {
    absl::string_view field = at->data;
    if (absl::Time time;
        absl::ConsumePrefix(&field, "Expire date:") &&
        absl::ParseTime("%b %d %H:%M:%S %Y GMT", field, &time, nullptr)) {
      return time;
    }
  }
  return std::nullopt;
}

}  // namespace

Handshake TryHandshake(const ChannelOptions& options) {
  std::array<char, CURL_ERROR_SIZE> reason = {};
  const Handle handle = HandleFor(options, true);
  curl_easy_setopt(handle.get(), CURLOPT_ERRORBUFFER, reason.data());
  curl_easy_setopt(handle.get(), CURLOPT_CONNECT_ONLY, 1L);
  curl_easy_setopt(handle.get(), CURLOPT_CERTINFO, 1L);
  const Handshake::Result result = ResultOf(curl_easy_perform(handle.get()));
  return {result, reason.data(), ExpiryOf(handle.get())};
}

bool ServesHttp(const ChannelOptions& options, bool with_tls) {
  const Handle handle = HandleFor(options, with_tls);
  curl_easy_setopt(handle.get(), CURLOPT_NOBODY, 1L);
  curl_easy_setopt(handle.get(), CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(handle.get(), CURLOPT_HTTP_VERSION,
                   int64_t{CURL_HTTP_VERSION_1_1});
  return curl_easy_perform(handle.get()) == CURLE_OK;
}

}  // namespace fleetprof::doctor

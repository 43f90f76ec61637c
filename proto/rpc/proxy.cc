#include "proto/rpc/proxy.h"

#include <cstdlib>
#include <initializer_list>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/address.h"

namespace fleetprof {
namespace {

// gRPC tells the status of a proxy's answer in no other way.
constexpr absl::string_view kHttpError = "Received http2 header with status: ";
constexpr absl::string_view kTooLarge =
    "it is larger than the limit on request bodies of the proxy at ";

// The name and the value of the first of these variables that is set.
std::pair<absl::string_view, absl::string_view> FirstSet(
    std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name)) return {name, value};
  }
  return {};
}

std::string HostOfTarget(absl::string_view address) {
  for (const char* scheme : {"dns:", "ipv4:", "ipv6:"}) {
    absl::ConsumePrefix(&address, scheme);
  }
  return HostOf(address.substr(address.rfind('/') + 1));
}

bool IsExempt(const std::string& host) {
  for (const absl::string_view entry :
       absl::StrSplit(FirstSet({"no_grpc_proxy", "no_proxy"}).second,
                      absl::ByAnyChar(", "), absl::SkipEmpty())) {
    if (entry == "*" || absl::EndsWithIgnoreCase(host, entry)) return true;
  }
  return false;
}

}  // namespace

bool IsOnThisMachine(absl::string_view address) {
  const std::string host = HostOfTarget(address);
  // A server that listens everywhere prints the last two as its address.
  return absl::StartsWith(address, "unix:") ||
         absl::StartsWith(address, "unix-abstract:") || IsLoopback(host) ||
         host == "0.0.0.0" || host == "::";
}

std::optional<ForwardProxy> ForwardProxyFor(absl::string_view address) {
  if (IsOnThisMachine(address) || IsExempt(HostOfTarget(address))) {
    return std::nullopt;
  }
  const auto [variable, url] =
      FirstSet({"grpc_proxy", "https_proxy", "http_proxy"});
  absl::string_view place = url;
  // gRPC speaks to no other kind of proxy.
  if (!absl::ConsumePrefix(&place, "http://")) return std::nullopt;
  place.remove_prefix(place.rfind('@') + 1);
  return ForwardProxy{
      std::string(url),
      absl::StrCat(absl::StripSuffix(place, "/"), " (", variable, ")")};
}

absl::Status ExplainHttpError(absl::string_view address,
                              const absl::Status& status) {
  absl::string_view number = status.message();
  if (!absl::ConsumePrefix(&number, kHttpError)) return status;
  if (number == "413") return TooLargeForProxy(address);
  return {status.code(), absl::StrCat("the proxy at ", address,
                                      " answered with HTTP status ", number)};
}

bool WasAnsweredEarlyByProxy(const absl::Status& status) {
  return absl::IsInternal(status) &&
         absl::EndsWith(status.message(), "RST_STREAM with error code 0");
}

absl::Status TooLargeForProxy(absl::string_view address) {
  return absl::OutOfRangeError(absl::StrCat(
      kTooLarge, address,
      " (HTTP 413); raise that limit, which in nginx is client_max_body_size "
      "and by default 1 MiB"));
}

bool IsTooLargeForProxy(const absl::Status& status) {
  return absl::IsOutOfRange(status) &&
         absl::StrContains(status.message(), kTooLarge);
}

bool MayBeTooLargeForProxy(const absl::Status& status) {
  return IsTooLargeForProxy(status) ||
         (absl::IsInternal(status) &&
          absl::StrContains(status.message(), "RST_STREAM"));
}

}  // namespace fleetprof

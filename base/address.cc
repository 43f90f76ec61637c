#include "base/address.h"

#include <arpa/inet.h>

#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"

namespace fleetprof {
namespace {

// IPv4 is given as IPv6 maps it.
std::optional<in6_addr> ParseIp(const std::string& host) {
  const bool ipv4 =
      absl::StrContains(host, '.') && !absl::StrContains(host, ':');
  const std::string text = ipv4 ? "::ffff:" + host : host;
  in6_addr ip = {};
  if (inet_pton(AF_INET6, text.c_str(), &ip) != 1) return std::nullopt;
  return ip;
}

}  // namespace

std::string HostOf(absl::string_view address) {
  if (const size_t scheme = address.find("://");
      scheme != absl::string_view::npos) {
    address.remove_prefix(scheme + 3);
    address = address.substr(0, address.find('/'));
  }
  if (absl::ConsumePrefix(&address, "[")) {
    address = address.substr(0, address.find(']'));
  } else if (address.find(':') == address.rfind(':')) {
    address = address.substr(0, address.find(':'));
  }
  return absl::AsciiStrToLower(address);
}

bool IsIpAddress(const std::string& host) { return ParseIp(host).has_value(); }

bool IsLoopback(const std::string& host) {
  if (const std::optional<in6_addr> ip = ParseIp(host)) {
    return IN6_IS_ADDR_LOOPBACK(&*ip) ||
           (IN6_IS_ADDR_V4MAPPED(&*ip) && ip->s6_addr[12] == IN_LOOPBACKNET);
  }
  return absl::StripSuffix(host, ".") == "localhost";
}

}  // namespace fleetprof

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "base/address.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/doctor/checks.h"
#include "cli/doctor/port.h"
#include "fleetprof/v1/ingest.pb.h"
#include "fleetprof/v1/policy.pb.h"

namespace fleetprof::doctor {
namespace {

namespace api = fleetprof::v1;
using Result = Handshake::Result;

constexpr absl::Duration kRenewBefore = absl::Hours(14 * 24);
constexpr char kGiveGoodFiles[] =
    "Give PEM files that you can read with --tls-ca and, both or neither, "
    "--tls-client-cert and --tls-client-key.";

bool AsksForTls(const ClientTls& tls) {
  return tls.enabled || !tls.ca_file.empty() || !tls.cert_file.empty();
}

bool IsTurnedAway(const absl::Status& status) {
  return absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status);
}

absl::Status TryReading(Channel& channel) {
  return channel
      .Call<api::Policy>("Query/GetPolicy", api::GetPolicyRequest(), kPatience)
      .status();
}

absl::Status TryPushing(Channel& channel) {
  return channel
      .Call<api::FindMissingArtifactsResponse>(
          "Ingest/FindMissingArtifacts", api::FindMissingArtifactsRequest(),
          kPatience)
      .status();
}

// OK if a fleetprof server answers, if only to ask for a token.
absl::Status Knock(ChannelOptions options) {
  options.token.clear();
  const absl::Status status = TryReading(*Connect(options));
  return IsTurnedAway(status) ? absl::OkStatus() : status;
}

absl::Status CheckFiles(const ClientTls& tls) {
  if (tls.cert_file.empty() != tls.key_file.empty()) {
    return Invalid("a client certificate and its key go together");
  }
  for (const std::string* path :
       {&tls.ca_file, &tls.cert_file, &tls.key_file}) {
    if (!path->empty()) RETURN_IF_ERROR(ReadFile(*path, 16 * kMiB).status());
  }
  return absl::OkStatus();
}

void CheckWorkingTls(const ChannelOptions& options, const Check& tls) {
  if (!AsksForTls(options.tls)) {
    if (IsLoopback(HostOf(options.address))) {
      tls.Pass("not used, and the server is on this machine");
    } else {
      tls.Warn("not used, so others on the network can read runs and tokens",
               "Start the server with --tls-cert and --tls-key, and give "
               "--tls here.");
    }
    return;
  }
  const std::optional<absl::Time> expiry = TryHandshake(options).expiry;
  const std::string detail =
      "the certificate is trusted" +
      (expiry ? " until " + fleetprof::FormatTime(*expiry) : "");
  if (expiry && *expiry - absl::Now() < kRenewBefore) {
    tls.Warn(detail, "Renew it, and restart the server.");
  } else {
    tls.Pass(detail);
  }
}

// False if TLS is not what keeps the calls from getting through.
bool BlameTls(const ChannelOptions& options, const Handshake& handshake,
              const Check& tls) {
  const Result result = handshake.result;
  if (!AsksForTls(options.tls)) {
    if (result != Result::kTrusted && result != Result::kUntrusted)
      return false;
    tls.Fail("the server uses TLS, and this client does not",
             "Give --tls, or --tls-ca FILE if its certificate is your own.");
  } else if (result == Result::kBadFiles) {
    tls.Fail(handshake.reason, kGiveGoodFiles);
  } else if (result == Result::kUntrusted) {
    tls.Fail(handshake.reason,
             "Give the authority that signed it with --tls-ca, and a name that "
             "it lists with --server. Renew it if it has expired.");
  } else if (result == Result::kNoTls &&
             Knock({.address = options.address, .tls = {}}).ok()) {
    tls.Fail("this client uses TLS, and the server does not",
             "Leave out the --tls flags and FLEETPROF_TLS variables, or start "
             "the server with --tls-cert and --tls-key.");
  } else if (result == Result::kTrusted || result == Result::kNoTls) {
    tls.Fail(options.tls.cert_file.empty()
                 ? "the server hangs up, and may want a client certificate"
                 : "the server hangs up, and may not trust the client's "
                   "certificate",
             "Give --tls-client-cert and --tls-client-key, signed by the "
             "server's --tls-client-ca.");
  } else {
    return false;
  }
  return true;
}

// True if the server at the one address of `options` answers.
bool CheckServer(const ChannelOptions& options, v1::Checkup& checkup) {
  const Check server("server", checkup);
  const Check tls("tls", checkup);
  const absl::Status status = Knock(options);
  if (status.ok()) {
    server.Pass(options.address + " answers");
    CheckWorkingTls(options, tls);
    return true;
  }
  // A plain web server may let a handshake wait, so it is looked for first.
  const bool plain_web = ServesHttp(options, false);
  const Handshake handshake = plain_web ? Handshake() : TryHandshake(options);
  if (plain_web ||
      (handshake.result == Result::kTrusted && ServesHttp(options, true))) {
    server.Fail(options.address + " serves web pages, and not gRPC",
                "Give the gRPC port, which is 7470 unless it was changed.");
  } else if (handshake.result == Result::kUnknownHost) {
    server.Fail(handshake.reason,
                "Correct --server or FLEETPROF_SERVER; it is HOST:PORT.");
  } else if (handshake.result == Result::kUnreachable) {
    server.Fail(options.address + ": " + handshake.reason,
                "Start `fleetprof serve` there, or correct --server or "
                "FLEETPROF_SERVER. For other machines it needs --grpc "
                "0.0.0.0:7470, and that port open.");
  } else if (absl::IsUnavailable(status) && BlameTls(options, handshake, tls)) {
    server.Skip(options.address + " listens, but cannot be asked");
    return false;
  } else {
    server.Fail(status.message(),
                "Check that this is fleetprof's gRPC address, as HOST:PORT, "
                "and read the server's log.");
  }
  tls.Skip("no server answers");
  return false;
}

// True if it may read.
bool CheckToken(Channel& channel, bool given, const Check& token) {
  const absl::Status read = TryReading(channel);
  const absl::Status push = TryPushing(channel);
  for (const absl::Status* status : {&read, &push}) {
    if (status->ok() || absl::IsPermissionDenied(*status)) continue;
    token.Fail(status->message(),
               IsTurnedAway(*status)
                   ? "Set FLEETPROF_TOKEN to a valid one. On the server, "
                     "`fleetprof admin token create NAME --role ROLE` makes it."
                   : "Try again, and read the server's log.");
    return false;
  }
  if (read.ok() && push.ok()) {
    token.Pass(given ? "it may push and read" : "the server needs none");
  } else if (read.ok() || push.ok()) {
    token.Pass(read.ok() ? "it may read, but not push"
                         : "it may push, but not read");
  } else {
    token.Fail(read.message(), "Use a token with the role push or read.");
  }
  return read.ok();
}

}  // namespace

std::unique_ptr<Channel> CheckAccess(const ChannelOptions& options,
                                     v1::Checkup& checkup) {
  std::vector<std::string> addresses =
      absl::StrSplit(options.address, absl::ByAnyChar(", "), absl::SkipEmpty());
  if (addresses.empty()) {
    Check("server", checkup).Fail("none is named", "Give --server HOST:PORT.");
  } else if (const absl::Status files = CheckFiles(options.tls); !files.ok()) {
    Check("tls", checkup).Fail(files.message(), kGiveGoodFiles);
    Check("server", checkup).Skip("it cannot be asked without those files");
    addresses.clear();
  }
  ChannelOptions working = options;
  std::vector<std::string> answering;
  for (const std::string& address : addresses) {
    working.address = address;
    if (CheckServer(working, checkup)) answering.push_back(address);
  }
  const Check token("token", checkup);
  if (answering.empty()) {
    token.Skip("no server answers");
    return nullptr;
  }
  working.address = absl::StrJoin(answering, ",");
  std::unique_ptr<Channel> channel = Connect(working);
  if (!CheckToken(*channel, !options.token.empty(), token)) return nullptr;
  return channel;
}

}  // namespace fleetprof::doctor

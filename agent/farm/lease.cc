#include "agent/farm/lease.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "base/hash.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof {
namespace {

// A lease's file is one line: stamp, term, board and holder.
//
// `live` reads the clock on both sides of the file, so that a stall never makes
// a lease look older than it is. A stamp from the future is from before a
// reboot. `renew` reads it after writing: if the old stamp is good even then,
// nobody can have seen it expired.
constexpr char kFunctions[] = R"sh(
leases=$leases/fleetprof-lease.@DEVICE@; mine=$leases.@TOKEN@
clock() { { read -r now rest </proc/uptime; } 2>/dev/null || now=$(date +%s); now=${now%.*}; }
live() {
 clock; earlier=$now
 [ -f "$1" ] && { read -r stamp term board holder <"$1"; } 2>/dev/null || return 1
 case $stamp:$term in *[!0-9:]*|*:*:*|:*|*:) return 1;; esac
 clock; [ $earlier -le $((stamp + term)) ] && [ $stamp -le $now ]
}
claim() { (set -C; umask 022; echo "$now @LINE@" >"$mine~@DRAFT@") && mv -f "$mine~@DRAFT@" "$mine"; }
renew() {
 live "$mine" && { [ $stamp = $now ] || claim; } && clock && [ $now -le $((stamp + term)) ] && return
 rm -f "$mine"; return 1
}
)sh";

constexpr char kAcquire[] = R"sh(
rival() {
 for other in "$leases".*; do
  case ${other#"$leases"} in .@TOKEN@|*~*|.\*) continue;; esac
  live "$other" || { rm -f "$other" 2>/dev/null; continue; }
  case $board:@BOARD@ in -:*|*:-|@BOARD@:*) echo "$holder."; return;; esac
 done
 return 1
}
if ! rival; then clock; claim || exit 1; rival || exit 0; fi
rm -f "$mine"
)sh";

std::string Key(const std::string& text) {
  return Sha256Hex(text).substr(0, 12);
}

// In characters that mean nothing to a shell between double quotes.
std::string Holder(const std::string& purpose) {
  passwd entry = {};
  passwd* user = nullptr;
  std::array<char, 4096> buffer = {};
  getpwuid_r(getuid(), &entry, buffer.data(), buffer.size(), &user);
  std::string holder =
      absl::StrCat(user == nullptr ? absl::StrCat(getuid()) : user->pw_name,
                   "@", device::HostName(), ", process ", getpid(),
                   purpose.empty() ? "" : ", ", purpose.substr(0, 100));
  std::ranges::replace_if(
      holder,
      [](char letter) {
        return !absl::ascii_isalnum(letter) &&
               absl::string_view(" @,._-+:/").find(letter) ==
                   absl::string_view::npos;
      },
      '?');
  return holder;
}

}  // namespace

Lease::Lease(const Target& target, const Identity& identity,
             const std::string& name, LeaseOptions options)
    : target_(target),
      options_(std::move(options)),
      device_key_(
          Key(identity.serial.empty() ? identity.host_name : identity.serial)),
      board_key_(name.empty() || !identity.serial.empty() ||
                         name == identity.host_name
                     ? "-"
                     : Key(name)),
      token_(RandomId().substr(0, 16)),
      renewer_([this] { KeepRenewed(); }) {}

Lease::~Lease() {
  stopping_.Notify();
  renewer_.join();
}

absl::Duration Lease::interval() const {
  return std::max(absl::Floor(options_.term / 6, absl::Seconds(1)),
                  absl::Seconds(1));
}

std::string Lease::Functions() const {
  if (!options_.enabled) return "renew() { :; }\n";
  return absl::StrCat(
      options_.folder.empty()
          ? "leases=/data/local/tmp; [ -d $leases ] || leases=/tmp"
          : "leases=" + ShellQuoted(options_.folder),
      absl::StrReplaceAll(
          kFunctions,
          {{"@DEVICE@", device_key_},
           {"@TOKEN@", token_},
           {"@DRAFT@", RandomId().substr(0, 8)},
           {"@LINE@",
            absl::StrCat(absl::ToInt64Seconds(options_.term), " ", board_key_,
                         " ", Holder(options_.purpose))}}));
}

std::string Lease::RenewScript() const {
  renewed_in_passing_ = true;
  return absl::StrCat(Functions(), "renew || exit ", kAbortedStatus);
}

std::string Lease::ReleaseScript() const {
  return options_.enabled ? Functions() + R"(rm -f "$mine" "$mine"~*)" : ":";
}

absl::StatusOr<std::optional<std::string>> Lease::TryAcquire() {
  const std::string script =
      Functions() + absl::StrReplaceAll(kAcquire, {{"@TOKEN@", token_},
                                                   {"@BOARD@", board_key_}});
  const auto answer = target_.Run({options_.enabled ? script : ":"});
  if (absl::IsUnknown(answer.status())) {
    return Invalid("no lease can be written: ", answer.status().message(),
                   "\nName a folder that every job can write to with "
                   "--lease-dir.");
  }
  RETURN_IF_ERROR(answer.status());
  absl::string_view holder = absl::StripAsciiWhitespace((*answer)[0]);
  held_ = holder.empty();
  if (holder.empty()) return std::nullopt;
  holder.remove_suffix(1);
  return Shorten(Printable(holder), 200);
}

void Lease::KeepRenewed() {
  while (!stopping_.WaitForNotificationWithTimeout(interval())) {
    if (renewed_in_passing_.exchange(false) || renewed_by_script_ ||
        !options_.enabled || !held_) {
      continue;
    }
    // A device that does not answer is for the next use of it to find.
    const auto renewed = target_.Run({RenewScript()}, {.timeout = term() / 2});
    renewed_in_passing_ = false;
    if (absl::IsAborted(renewed.status())) held_ = false;
  }
}

}  // namespace fleetprof

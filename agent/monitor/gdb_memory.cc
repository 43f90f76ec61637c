#include "agent/monitor/gdb_memory.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/hex.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof::monitor {
namespace {

constexpr absl::string_view kInterruptByte = "\x03";
constexpr int kMostResends = 3;
// Stray bytes, messages and notifications that may come before an answer.
constexpr int kMostUnasked = 4096;
constexpr size_t kDefaultReadBytes = 128;
constexpr size_t kLargestReadBytes = 16384;
// "$", "#" and the checksum, which some servers count in their packet size.
constexpr size_t kFramingBytes = 4;

std::string ChecksumOf(absl::string_view payload) {
  const unsigned sum = std::accumulate(payload.begin(), payload.end(), 0U);
  return absl::StrCat(absl::Hex(sum % 256, absl::kZeroPad2));
}

// Undoes run-length coding and escapes.
std::string Expand(absl::string_view payload) {
  std::string plain;
  for (size_t i = 0; i < payload.size(); ++i) {
    const bool has_next = i + 1 < payload.size();
    if (payload[i] == '}' && has_next) {
      plain += static_cast<char>(payload[++i] ^ 0x20);
    } else if (payload[i] == '*' && has_next && !plain.empty()) {
      plain.append(std::max(payload[++i] - 29, 0), plain.back());
    } else {
      plain += payload[i];
    }
  }
  return plain;
}

bool IsStopReply(absl::string_view packet) {
  return packet.size() >= 3 && (packet[0] == 'T' || packet[0] == 'S');
}

class GdbMemory : public TargetMemory {
 public:
  GdbMemory(Connection connection, GdbMode mode)
      : connection_(std::move(connection)), mode_(mode) {}

  // A server may leave the target halted unless it is told that we are going.
  ~GdbMemory() override {
    if (!broken_ && Halt().ok()) Ask("D").IgnoreError();
  }

  absl::Status Attach(bool reset) {
    ASSIGN_OR_RETURN(const std::string features, Ask("qSupported"));
    bool offers_non_stop = false;
    for (absl::string_view feature : absl::StrSplit(features, ';')) {
      size_t size = 0;
      if (absl::ConsumePrefix(&feature, "PacketSize=") &&
          absl::SimpleHexAtoi(feature, &size) && size >= 16) {
        read_bytes_ = std::min((size - kFramingBytes) / 2, kLargestReadBytes);
        read_bytes_ -= read_bytes_ % 4;
      }
      offers_non_stop = offers_non_stop || feature == "QNonStop+";
    }
    if (mode_ == GdbMode::kNonStop ? !offers_non_stop
                                   : mode_ == GdbMode::kRunning && stopped_) {
      return CannotReadWhileRunning();
    }
    if (reset) RETURN_IF_ERROR(Reset());
    if (mode_ == GdbMode::kNonStop) {
      RETURN_IF_ERROR(AskForOk("QNonStop:1"));
      RETURN_IF_ERROR(AskForOk("vCont;c"));
    }
    // J-Link's reset halts. Other servers need no "go", and do not know it.
    if (mode_ == GdbMode::kRunning && reset) Monitor("go").IgnoreError();
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> Read(uint32_t address, size_t size) override {
    RETURN_IF_ERROR(Halt());
    std::string bytes;
    while (bytes.size() < size) {
      const uint64_t at = address + bytes.size();
      const size_t wanted = std::min(size - bytes.size(), read_bytes_);
      ASSIGN_OR_RETURN(
          const std::string hex,
          Ask(absl::StrCat("m", absl::Hex(at), ",", absl::Hex(wanted))));
      if (hex.empty() || hex.size() % 2 != 0 || hex.size() > 2 * wanted ||
          !std::all_of(hex.begin(), hex.end(), absl::ascii_isxdigit)) {
        return absl::FailedPreconditionError(absl::StrCat(
            connection_.name(), " cannot read the target's memory at ", Hex(at),
            ": it answers \"", Shorten(Printable(hex), 60), "\""));
      }
      bytes += BytesOfHex(hex);
    }
    return bytes;
  }

  absl::Status Release() override {
    if (mode_ != GdbMode::kHalt || resumed_ || broken_) return absl::OkStatus();
    resumed_ = true;
    return Noting(Send("c"));
  }

 private:
  absl::Status CannotReadWhileRunning() const {
    return Invalid(
        connection_.name(),
        stopped_ ? " halts the target for a client and cannot read it while it "
                   "runs; it was resumed"
                 : " has no non-stop mode. If it was started so that it does "
                   "not halt the target, give --gdb-mode running",
        ". To halt the target for each read, which disturbs its timing, give "
        "--gdb-mode halt");
  }

  absl::Status Reset() {
    ASSIGN_OR_RETURN(const std::string qemu, Ask("qqemu.Supported"));
    return Monitor(qemu.empty() ? "reset" : "system_reset");
  }

  absl::Status Monitor(absl::string_view command) {
    const std::string request = "qRcmd," + absl::BytesToHexString(command);
    ASSIGN_OR_RETURN(const std::string answer, Ask(request));
    if (!answer.empty() && (answer[0] != 'E' || answer.size() != 3)) {
      return absl::OkStatus();
    }
    return Invalid(connection_.name(), " refuses \"monitor ", command, "\"");
  }

  absl::Status AskForOk(absl::string_view request) {
    ASSIGN_OR_RETURN(const std::string answer, Ask(request));
    if (answer == "OK") return absl::OkStatus();
    return Invalid(connection_.name(), " answers \"",
                   Shorten(Printable(answer), 60), "\" to ", request);
  }

  absl::Status Halt() {
    if (!std::exchange(resumed_, false)) return absl::OkStatus();
    RETURN_IF_ERROR(Noting(connection_.Send(kInterruptByte)));
    return Noting(ReceiveAnswer(/*stop_reply=*/true).status());
  }

  absl::StatusOr<std::string> Ask(absl::string_view request) {
    RETURN_IF_ERROR(Noting(Send(request)));
    absl::StatusOr<std::string> answer = ReceiveAnswer(/*stop_reply=*/false);
    RETURN_IF_ERROR(Noting(answer.status()));
    return answer;
  }

  // Remembers a failure, after which nothing more can be said to the server.
  absl::Status Noting(absl::Status status) {
    broken_ = broken_ || !status.ok();
    return status;
  }

  absl::Status Send(absl::string_view request) {
    last_sent_ = absl::StrCat("$", request, "#", ChecksumOf(request));
    resends_ = 0;
    return connection_.Send(last_sent_);
  }

  absl::StatusOr<std::string> ReceiveAnswer(bool stop_reply) {
    for (int i = 0; i < kMostUnasked && resends_ <= kMostResends; ++i) {
      ASSIGN_OR_RETURN(const char start, connection_.ReceiveByte());
      if (start == '-') {
        ++resends_;
        RETURN_IF_ERROR(connection_.Send(last_sent_));
      }
      if (start != '$' && start != '%') continue;
      ASSIGN_OR_RETURN(std::optional<std::string> packet, ReceivePacket(start));
      if (!packet) continue;
      if (packet->size() >= 3 &&
          (packet->at(0) == 'W' || packet->at(0) == 'X')) {
        return absl::UnavailableError(connection_.name() +
                                      " says that the target has exited");
      }
      const bool is_text = absl::StartsWith(*packet, "O") && *packet != "OK";
      stopped_ = stopped_ || IsStopReply(*packet);
      if (!is_text && IsStopReply(*packet) == stop_reply) return *packet;
    }
    return absl::UnavailableError(connection_.name() +
                                  " does not speak GDB's remote protocol");
  }

  // Nothing for a notification, or for a damaged packet that will come again.
  absl::StatusOr<std::optional<std::string>> ReceivePacket(char start) {
    ASSIGN_OR_RETURN(const std::string payload, connection_.ReceiveUntil('#'));
    ASSIGN_OR_RETURN(const char high, connection_.ReceiveByte());
    ASSIGN_OR_RETURN(const char low, connection_.ReceiveByte());
    if (start == '%') return std::nullopt;
    const bool intact =
        absl::EqualsIgnoreCase(std::string{high, low}, ChecksumOf(payload));
    RETURN_IF_ERROR(connection_.Send(intact ? "+" : "-"));
    if (intact) return Expand(payload);
    ++resends_;
    return std::nullopt;
  }

  Connection connection_;
  const GdbMode mode_;
  size_t read_bytes_ = kDefaultReadBytes;
  std::string last_sent_;
  int resends_ = 0;
  bool stopped_ = false;  // The server has said so at some time.
  bool resumed_ = false;  // By Release.
  bool broken_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<TargetMemory>> AttachThroughGdb(
    Connection connection, GdbMode mode, bool reset) {
  // As GDB does, acknowledge whatever the server sent before we came.
  RETURN_IF_ERROR(connection.Send("+"));
  auto memory = std::make_unique<GdbMemory>(std::move(connection), mode);
  RETURN_IF_ERROR(memory->Attach(reset));
  return memory;
}

}  // namespace fleetprof::monitor

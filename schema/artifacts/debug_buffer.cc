#include "schema/artifacts/debug_buffer.h"

#include <algorithm>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/compression.h"
#include "base/limits.h"
#include "base/status.h"
#include "schema/artifacts/kind.h"
#include "schema/etdump/reader.h"
#include "schema/tensor/tensor.h"

namespace fleetprof {
namespace {

// Runtimes align tensors to at most this.
constexpr size_t kMaxPaddingBytes = 64;

bool StartsAsJson(absl::string_view data) {
  const absl::string_view head =
      absl::StripLeadingAsciiWhitespace(data.substr(0, 256));
  return (absl::StartsWith(head, "{") || absl::StartsWith(head, "[")) &&
         absl::StrContains(head, "\":") &&
         std::none_of(head.begin(), head.end(), [](char c) {
           return absl::ascii_iscntrl(c) && !absl::ascii_isspace(c);
         });
}

std::vector<LoggedTensor> TensorsOf(const Bytes& dump) {
  const Bytes plain = Unwrap(dump, kMaxRunBytes).value_or(Bytes());
  if (!kEtDumpFormat.recognises(plain.view())) return {};
  const absl::StatusOr<Trace> trace = kEtDumpFormat.read(plain.view(), {});
  if (!trace.ok()) return {};
  std::vector<LoggedTensor> tensors;
  for (const LoggedValue& logged : trace->values) {
    if (const auto* one = std::get_if<LoggedTensor>(&logged.value)) {
      tensors.push_back(*one);
    } else if (const auto* many =
                   std::get_if<std::vector<LoggedTensor>>(&logged.value)) {
      tensors.insert(tensors.end(), many->begin(), many->end());
    }
  }
  return tensors;
}

// Runners save the unused end of their buffer too, which is zeros.
bool HoldsOnlyTensorsOf(const Bytes& dump, absl::string_view content) {
  size_t end = 0;
  for (const LoggedTensor& logged : TensorsOf(dump)) {
    if (logged.offset < 0) continue;
    if (std::cmp_greater(logged.offset, content.size())) return false;
    const absl::StatusOr<Tensor> tensor = Tensor::Create(
        static_cast<ScalarType>(logged.scalar_type), logged.sizes,
        content.substr(logged.offset), logged.strides);
    if (!tensor.ok()) return false;
    end = std::max<size_t>(end, logged.offset + tensor->data().size());
  }
  return end > 0 && content.find_first_not_of('\0', end + kMaxPaddingBytes) ==
                        absl::string_view::npos;
}

}  // namespace

absl::Status CheckDebugBuffer(absl::string_view name, absl::string_view content,
                              const Bytes& dump) {
  if (IsGitLfsPointer(content)) {
    return Invalid("a Git LFS pointer; fetch the file with `git lfs pull`");
  }
  if (kEtDumpFormat.recognises(content) || StartsAsJson(content)) {
    return Invalid(
        "a dump or trace, which is a run of its own. Attach a .pte, a .bpte, "
        "an ETRecord, a debug buffer or a Vela database");
  }
  const std::string lower = absl::AsciiStrToLower(name);
  const absl::string_view plain = absl::StripSuffix(lower, ".gz");
  for (const char* suffix : {".pte", ".bpte", ".bp", ".etrecord", ".xml"}) {
    if (absl::EndsWith(plain, suffix)) {
      return Invalid(
          content.empty()
              ? "the file is empty"
              : absl::StrCat("its content is not that of a ", suffix, " file"));
    }
  }
  if ((absl::StrContains(plain, "debug") && absl::EndsWith(plain, ".bin")) ||
      HoldsOnlyTensorsOf(dump, content)) {
    return absl::OkStatus();
  }
  return Invalid(
      "it is not a .pte, a .bpte, an ETRecord or a Vela database, and nothing "
      "shows that it is the run's debug buffer; if it is, name it like "
      "NAME.debug.bin");
}

}  // namespace fleetprof

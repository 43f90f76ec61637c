#include "agent/farm/launch_output.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/text.h"

namespace fleetprof {
namespace {

constexpr size_t kLongestLine = kMiB;
constexpr size_t kLongestNote = 4 * kKiB;

}  // namespace

LaunchOutput::LaunchOutput(std::string mark, Options options, OnNote on_note)
    : mark_(std::move(mark)),
      options_(std::move(options)),
      on_note_(std::move(on_note)) {}

void LaunchOutput::AddOutput(absl::string_view piece) {
  while (!piece.empty()) {
    const size_t end = std::min(piece.find('\n'), piece.size() - 1) + 1;
    absl::StrAppend(&line_, piece.substr(0, end));
    piece.remove_prefix(end);
    if (line_.back() == '\n') {
      EndLine();
    } else if (line_.size() > kLongestLine) {
      // A note is never cut, and the end may be the start of one.
      const size_t cut =
          std::min(line_.find(mark_, line_.size() - kLongestNote),
                   line_.size() - mark_.size());
      std::string rest = line_.substr(cut);
      line_.resize(cut);
      EndLine();
      line_ = std::move(rest);
    }
  }
  Show(&unshown_output_, false);
}

void LaunchOutput::AddErrorOutput(absl::string_view piece) {
  errors_.Add(piece);
  absl::StrAppend(&unshown_errors_, piece);
  Show(&unshown_errors_, false);
}

std::string LaunchOutput::Finish() {
  EndLine();
  Show(&unshown_output_, true);
  Show(&unshown_errors_, true);
  return std::move(kept_);
}

void LaunchOutput::EndLine() {
  if (absl::string_view before = absl::StripTrailingAsciiWhitespace(line_);
      options_.on_turn && absl::ConsumeSuffix(&before, "FLEETPROF_TURN")) {
    line_.resize(before.size());
    options_.on_turn();
  }
  const absl::string_view line = line_;
  const size_t at = line.find(mark_);
  const absl::string_view own = line.substr(0, at);
  binary_ = binary_ || (options_.text_only && absl::StrContains(own, '\0'));
  if (!binary_) {
    absl::StrAppend(&unshown_output_,
                    options_.text_only ? ToValidUtf8(own) : std::string(own));
    output_.Add(own);
  }
  // One byte over the limit is enough to have it refused.
  if (options_.keep && kept_.size() <= kMaxRunBytes) {
    absl::StrAppend(&kept_, own);
  }
  if (at != absl::string_view::npos) {
    // What came before the first note is a login banner.
    if (!std::exchange(noted_, true)) kept_.clear();
    const std::pair<absl::string_view, absl::string_view> note = absl::StrSplit(
        absl::StripAsciiWhitespace(line.substr(at + mark_.size())),
        absl::MaxSplits(' ', 1));
    on_note_(note.first, note.second);
  }
  line_.clear();
}

void LaunchOutput::Show(std::string* pending, bool all) const {
  if (options_.quiet) return pending->clear();
  std::string shown;
  if (options_.margin.empty()) {
    shown = std::exchange(*pending, {});
  } else {
    // Other devices print too, so lines go out whole.
    if (!pending->empty() && pending->back() != '\n' &&
        (all || pending->size() > kLongestLine)) {
      pending->push_back('\n');
    }
    size_t start = 0;
    for (size_t end = pending->find('\n'); end != std::string::npos;
         start = end + 1, end = pending->find('\n', start)) {
      shown.append(options_.margin).append(*pending, start, end + 1 - start);
    }
    pending->erase(0, start);
  }
  WriteAll(STDERR_FILENO, shown, "").IgnoreError();
}

}  // namespace fleetprof

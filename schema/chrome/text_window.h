#ifndef FLEETPROF_SCHEMA_CHROME_TEXT_WINDOW_H_
#define FLEETPROF_SCHEMA_CHROME_TEXT_WINDOW_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "base/compression.h"

namespace fleetprof::chrome {

// The part of a stream that a parser is at. It holds the text twice, so that
// the parser can decode strings in place, and still start again when a value
// turns out to reach past the window.
class TextWindow {
 public:
  static constexpr int kEnd = -1;

  explicit TextWindow(ByteStream& stream) : stream_(stream) {}

  // The next byte, or kEnd.
  int Peek() {
    if (at_ == text_.size() && !Extend()) return kEnd;
    return static_cast<unsigned char>(text_[at_]);
  }
  void Skip(size_t bytes = 1) { at_ += bytes; }

  // What is loaded from here on, as it is in the file.
  absl::string_view rest() const {
    return {text_.data() + at_, text_.size() - at_};
  }
  // A copy of rest() to write in, with a NUL after it. Extend() makes it anew.
  char* scratch() { return scratch_.data() + at_; }

  // Loads more, at least doubling rest() if it can. False at the end.
  bool Extend();

  uint64_t offset() const { return dropped_ + at_; }
  // Why the stream ended, if not at its end.
  const absl::Status& fault() const { return fault_; }

 private:
  ByteStream& stream_;
  std::string text_;
  std::string scratch_;
  size_t at_ = 0;
  uint64_t dropped_ = 0;
  bool ended_ = false;
  absl::Status fault_;
};

}  // namespace fleetprof::chrome

#endif  // FLEETPROF_SCHEMA_CHROME_TEXT_WINDOW_H_

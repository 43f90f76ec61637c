#ifndef FLEETPROF_SCHEMA_CALLS_SPLITTER_H_
#define FLEETPROF_SCHEMA_CALLS_SPLITTER_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/compression.h"

namespace fleetprof::calls {

// The text of one YAML document, with the "---" that starts it.
struct Document {
  absl::string_view text;
  uint64_t first_line = 1;
  bool last = false;
  bool damaged = false;  // The source broke off, as cut gzip does.
};

// Cuts a YAML stream into documents without parsing it, which YAML allows
// because no scalar may hold a line that starts with "---". It holds one
// document at a time, and refuses one that is too large before libyaml sees it.
class DocumentSplitter {
 public:
  // `source` must outlive the splitter.
  explicit DocumentSplitter(ByteStream& source) : source_(source) {}

  // The text is valid until the next call. Nothing after the last document.
  absl::StatusOr<std::optional<Document>> Next();

 private:
  // Where the next document starts, or npos if the buffer does not show it.
  size_t FindMarker();
  absl::Status Fill();

  ByteStream& source_;
  std::string buffer_;
  size_t begin_ = 0;     // Of the current document.
  size_t searched_ = 0;  // No marker starts between `begin_` and this.
  uint64_t line_ = 1;
  bool started_ = false;
  bool exhausted_ = false;
  bool damaged_ = false;
  bool finished_ = false;
};

}  // namespace fleetprof::calls

#endif  // FLEETPROF_SCHEMA_CALLS_SPLITTER_H_

#ifndef FLEETPROF_SCHEMA_LOG_PARSER_H_
#define FLEETPROF_SCHEMA_LOG_PARSER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "schema/log/log.h"
#include "schema/log/mark_finder.h"
#include "schema/log/reader.h"

namespace fleetprof {

// Reads a log that comes in pieces of any size, with the readers of up to 64
// formats. It holds on to one line at most.
class LogParser {
 public:
  // The run gets the name of the first of `formats` that finds something.
  // `options` must outlive the parser.
  LogParser(absl::Span<const LogFormat* const> formats,
            const ReadOptions& options);

  // A malformed line is an error, or a warning if the run is already stored.
  // After an error, nothing more is read.
  void Feed(absl::string_view bytes);
  // The log has ended: reads a last line that has no end.
  void Flush();

  const absl::Status& status() const { return status_; }
  uint64_t malformed_lines() const { return malformed_lines_; }
  LogRest rest() const;
  const Log& log() const { return log_; }

  // NOT_FOUND if no reader found anything, whole or damaged.
  absl::StatusOr<Trace> Finish() &&;

 private:
  void Hold(absl::string_view part_of_line);
  void ScanHeld();
  void ScanLines(absl::string_view text, bool ended);
  void Hand(const LogLine& line);
  template <typename Call>
  void Use(size_t reader, Call call);
  size_t Follows() const;

  const std::vector<const LogFormat*> formats_;
  Log log_;
  std::vector<std::unique_ptr<LogReader>> readers_;  // One for each format.
  MarkFinder marks_;
  std::string held_;
  bool held_has_mark_ = false;
  uint64_t line_number_ = 1;
  uint64_t malformed_lines_ = 0;
  size_t first_finder_ = formats_.size();
  absl::Status status_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_LOG_PARSER_H_

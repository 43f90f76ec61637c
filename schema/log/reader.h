#ifndef FLEETPROF_SCHEMA_LOG_READER_H_
#define FLEETPROF_SCHEMA_LOG_READER_H_

#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "schema/log/log.h"

// A format whose results are lines among other text. All such formats read a
// log together, in one pass, and each sees only the lines that hold its marks.
//
//   constexpr auto kMarks = std::to_array<absl::string_view>({"Score: "});
//   constexpr LogFormat kLines = {"scores", kMarks, OpenLogReader<Scores>};
//   extern const Format kScoresFormat = {.log = &kLines};
namespace fleetprof {

struct LogLine {
  absl::string_view text;  // Without colours or its end, and never empty.
  uint64_t number = 0;     // From 1.
  bool ended = true;       // If not, the log stops here, perhaps in a figure.
};

// What a log that stopped here would lack, from least to most.
enum class LogRest : uint8_t {
  kNothing,
  kDoubtful,  // A result to which more may be added.
  kCut,       // Half a result.
};

class LogReader {
 public:
  virtual ~LogReader() = default;

  // An error says how the line is malformed. The caller adds its number.
  virtual absl::Status Read(const LogLine& line) = 0;
  // The log has the byte 4, with which a simulated board's program ends.
  virtual void EndOfRun() {}
  virtual absl::Status Finish() { return absl::OkStatus(); }

  // While it is not 0, the reader sees lines with no mark too. Of one that is
  // longer than this many bytes, it may see only the end.
  virtual size_t follows() const { return 0; }
  virtual LogRest rest() const { return LogRest::kNothing; }
};

struct LogFormat {
  absl::string_view name;  // For Trace::format.
  // Each has at least MarkFinder::kShortestMark bytes.
  absl::Span<const absl::string_view> marks;
  std::unique_ptr<LogReader> (*open)(Log* log) = nullptr;
};

template <typename Reader>
std::unique_ptr<LogReader> OpenLogReader(Log* log) {
  return std::make_unique<Reader>(log);
}

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_LOG_READER_H_

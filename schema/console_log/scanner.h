#ifndef FLEETPROF_SCHEMA_CONSOLE_LOG_SCANNER_H_
#define FLEETPROF_SCHEMA_CONSOLE_LOG_SCANNER_H_

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "schema/console_log/pmu_report.h"

// The console of a board that runs ExecuTorch's Arm runner. The runner prints
// its files as shell commands; they are only ever read as text.
namespace fleetprof::console_log {

// Outside a file, every line that means something holds one of these.
inline constexpr auto kScannerMarks = std::to_array<absl::string_view>(
    {"echo \"", "base64 -i -d", "#[RUN THIS]", "#[END]",
     "F [executorch:", "Program complete, exiting", "Model PTE file loaded",
     "*** Booting ", "PMU Events:", "ethosu_pmu_", "Ethos-U delegate",
     "ethos-u : cycle_cnt", "NPU Inferences", "NPU delegations",
     "Operator(s) total", "Inference runtime", "cpu_wait_for_npu_cntr"});

// What a runner printed about one set of inferences.
struct Section {
  bool has_profile() const { return report.has_value() || !etdump.empty(); }

  std::optional<PmuReport> report;
  std::string etdump;
  std::string debug_buffer;
  std::string fatal_error;  // The message with which the runner gave up.
  std::vector<std::string> faults;  // What was found but could not be read.
  // Whether the program ended or the board restarted since the section before.
  bool after_restart = false;
  // The lines that it was read from, a log by themselves.
  std::string text;
};

// Finds sections in a log that comes in pieces of any size. Colours, time
// stamps before the lines and other output between them do not matter.
class Scanner {
 public:
  explicit Scanner(std::function<void(Section)> on_section)
      : on_section_(std::move(on_section)) {}

  void Feed(absl::string_view bytes);

  // For a caller that leaves lines out. None may hold one of kScannerMarks, or
  // come while a file is open.
  void SkipTo(uint64_t line_number) { line_number_ = line_number; }
  bool in_file() const { return file_.has_value(); }

  // Hands on the open section, unless a file is half printed.
  void FlushIfWhole();

  // The log has ended. What is fed later comes from another start.
  void Finish();

 private:
  // A base64 file whose closing quote has not come yet.
  struct OpenFile {
    uint64_t first_line = 0;
    std::string stamp;  // The form of what precedes each line.
    std::string base64;
    std::string text;
  };

  void EndLine();
  void ScanLine(absl::string_view line);
  bool ScanReportLine(absl::string_view line);
  bool StartFile(absl::string_view line);
  bool ContinueFile(absl::string_view line);
  void CloseFile(absl::string_view command, absl::string_view line);
  void AbandonFile();
  void AddFault(uint64_t line, absl::string_view fault);
  void Keep(absl::string_view line);
  void EndSection();
  void Restart();

  std::function<void(Section)> on_section_;
  Section section_;
  std::optional<OpenFile> file_;
  std::string line_;
  uint64_t line_number_ = 1;
};

}  // namespace fleetprof::console_log

#endif  // FLEETPROF_SCHEMA_CONSOLE_LOG_SCANNER_H_

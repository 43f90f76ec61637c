#ifndef FLEETPROF_AGENT_CALLS_RECORDER_FOLDER_H_
#define FLEETPROF_AGENT_CALLS_RECORDER_FOLDER_H_

#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/file.h"
#include "fleetprof/call_recorder.h"

namespace fleetprof {

// The files and the size budget of one CallRecorder. Safe from any thread. Any
// failure stops the recorder for good, since a recording with a gap would
// replay wrongly.
class RecorderFolder {
 public:
  struct File {
    std::string name;
    Descriptor descriptor = Descriptor();
    uint64_t size = 0;
  };

  // `options.folder` is set; the environment fills in what else is not.
  explicit RecorderFolder(CallRecorderOptions options);

  uint64_t sample_every() const { return options_.sample_every; }
  bool stopped() const { return stopped_.load(std::memory_order_relaxed); }
  CallRecorderStats stats() const;

  // Creates the next free stream, with its first frame.
  std::optional<File> CreateStream(absl::string_view first_frame);
  // Gives the name of the file that holds `bytes`, writing it if none does.
  std::optional<std::string> SaveModule(absl::string_view name,
                                        absl::string_view bytes,
                                        const std::string& sha256);
  // Adds all of `frame` or nothing. The caller keeps `stream` to one thread.
  bool Append(File& stream, absl::string_view frame);

  void CountRecorded() { ++recorded_calls_; }
  void CountUnrecordable(absl::string_view function, const absl::Status& why);
  void Stop(const absl::Status& why);

  // Runs `step`. If that throws, as when a copy of a tensor finds no memory,
  // the recorder stops and the app goes on.
  void Shield(absl::FunctionRef<void()> step) noexcept;

 private:
  absl::Status Prepare();
  absl::Status Reserve(uint64_t file_size, uint64_t bytes);
  absl::Status Write(File& file, absl::string_view bytes);
  // STEM.EXTENSION, or else the first free STEM__N.EXTENSION.
  absl::StatusOr<File> CreateUnique(const std::string& stem,
                                    absl::string_view extension,
                                    absl::string_view content);
  std::optional<std::string> FindEqualModule(absl::string_view bytes) const;
  void Warn(const std::string& text) const;

  CallRecorderOptions options_;
  uint64_t max_file_bytes_ = UINT64_MAX;
  std::atomic<bool> stopped_ = false;
  std::atomic<uint64_t> used_bytes_ = 0;
  std::atomic<uint64_t> recorded_calls_ = 0;
  std::atomic<uint64_t> unrecordable_calls_ = 0;

  mutable absl::Mutex stop_mutex_;
  std::string stop_reason_ ABSL_GUARDED_BY(stop_mutex_);
  absl::Mutex modules_mutex_;
  // File names by hash.
  std::map<std::string, std::string> modules_ ABSL_GUARDED_BY(modules_mutex_);
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_CALLS_RECORDER_FOLDER_H_
